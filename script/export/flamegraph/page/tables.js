// The view of functions: the sortable list, and the callers and callees of the one that is chosen.
import { figureColumns, moduleColumn, nameColumn } from "kt/columns.js";
import { describeOrigin } from "kt/describe.js";
import { create, element } from "kt/dom.js";
import { formatShare } from "kt/format.js";
import { sumCallees, sumCallers } from "kt/functions.js";
import { onSchemeChange } from "kt/palette.js";
import { NEW } from "kt/profile.js";
import { escapePattern } from "kt/search.js";
import { changed } from "kt/state.js";
import { Table } from "kt/table.js";

/** @import { Cost } from "kt/functions.js" */
/** @import { Scene } from "kt/scene.js" */
/** @import { State } from "kt/state.js" */
/** @import { Column } from "kt/table.js" */

export class Tables {
	#scene;
	#columns;
	#defaultColumn;
	#list;
	#callers;
	#callees;
	/** @type {Map<Column, HTMLTableCellElement>} */
	#headings = new Map();

	/** @param {Scene} scene */
	constructor(scene) {
		const { store, tree } = scene, self = figureColumns(scene, "self", "Self");

		this.#scene = scene;
		this.#defaultColumn = self[self.length - 1];
		this.#columns = [
			...this.#withName([...self, ...figureColumns(scene, "total", "Total")], "Function"),
			moduleColumn(tree),
		];
		element("table").classList.toggle("differential", tree.data.differential);
		this.#list = new Table(element("functions"), (label, byArrow) =>
			store.set({ function: tree.key(label) }, { replace: byArrow }), true);
		this.#list.setColumns(this.#columns, (column) => this.#sortingHeading(column));
		this.#callers = this.#makeCalls("callers", "Called by");
		this.#callees = this.#makeCalls("callees", "Calls");
		element("close").onclick = () => this.close();
		element("locate").onclick = () => this.#locate();
		onSchemeChange(() => this.#update(store.state, null));
		store.subscribe((state, before) => this.#update(state, before));
	}

	focus() {
		this.#list.focus();
	}

	close() {
		this.focus();
		this.#scene.store.set({ function: "" });
	}

	/** Shows the chosen function in the graph, by searching for its whole name. */
	#locate() {
		const pattern = `^${escapePattern(element("function-name").textContent ?? "")}$`;

		this.#scene.store.set({ view: "graph", zoom: "", search: pattern, regex: "1" });
		element("canvas").focus();
	}

	/** Behind the many figures of a differential table, the name could be out of sight.
	 * @param {Column[]} figures @param {string} title */
	#withName(figures, title) {
		const { tree } = this.#scene, name = nameColumn(tree, title);

		return tree.data.differential ? [name, ...figures] : [...figures, name];
	}

	/** @param {Column} column */
	#sortingHeading(column) {
		const heading = create("th", {}, create("button", {}, column.title));

		heading.onclick = () => {
			const order = this.#order(), again = order.column === column && !order.reversed;

			this.#scene.store.set({ sort: (again ? "-" : "") + column.id });
		};
		this.#headings.set(column, heading);
		return heading;
	}

	/** @param {string} id @param {string} title */
	#makeCalls(id, title) {
		const scene = this.#scene;
		const table = new Table(element(id), (label) => {
			scene.store.set({ function: scene.tree.key(label) });
			element("function").focus();
		}, false);

		table.setColumns(this.#withName(figureColumns(scene, "total", "Total"), title),
			(column) => create("th", {}, column.title));
		return table;
	}

	#order() {
		const { sort } = this.#scene.store.state, reversed = sort.startsWith("-");
		const column = this.#columns.find(({ id }) => id === sort.slice(Number(reversed)));

		return { column: column ?? this.#defaultColumn, reversed };
	}

	/** @param {State} state @param {State|null} before */
	#update(state, before) {
		const { view, tree } = this.#scene;

		element("table").hidden = view !== "table";
		if (view !== "table")
			return;
		if (changed(state, before, "view", "event", "thread", "range", "search", "regex", "sort"))
			this.#showList();

		const chosen = [...this.#scene.functions.values()]
			.find((cost) => tree.key(cost.label) === state.function);

		this.#list.mark(chosen?.label ?? -1);
		element("function").hidden = !chosen;
		if (chosen)
			this.#showFunction(chosen);
		if (changed(state, before, "view", "function"))
			this.#list.revealMarked();
	}

	#showList() {
		const { functions, matchedNames } = this.#scene, { column, reversed } = this.#order();
		const costs = [...functions.values()].filter(({ label }) => matchedNames?.[label] ?? true);
		const ascending = reversed !== ["name", "module"].includes(column.id);
		const direction = ascending ? "ascending" : "descending";

		for (const [other, heading] of this.#headings)
			heading.ariaSort = other === column ? direction : null;
		this.#list.setRows(costs.sort((a, b) =>
			(reversed ? -1 : 1) * column.compare(a, b) || heaviestFirst(a, b)));
	}

	/** @param {Cost} cost */
	#showFunction(cost) {
		const { tree, profile } = this.#scene;
		/** @param {number[]} weights */
		const describe = (weights) => profile.differential ?
			[...weights].reverse().map((weight) => profile.format(weight)).join(" → ") :
			`${formatShare(weights[NEW], profile.whole(NEW), 2)}: ${profile.format(weights[NEW])}`;

		element("function-name").textContent = tree.name(cost.label);
		element("function-figures").textContent = [
			describeOrigin(tree, cost.label),
			`Total ${describe(cost.total)}`,
			`Self ${describe(cost.self)}`,
		].filter(Boolean).join(" · ");
		this.#callers.setRows([...sumCallers(profile, cost.label).values()].sort(heaviestFirst));
		this.#callees.setRows([...sumCallees(profile, cost.label).values()].sort(heaviestFirst));
	}
}

/** @param {Cost} a @param {Cost} b */
function heaviestFirst(a, b) {
	return Math.max(...b.total) - Math.max(...a.total);
}
