// A table of functions, whose rows the arrow keys move between.
import { create } from "kt/dom.js";
import { formatNumber, formatShare } from "kt/format.js";

/** @import { Cost } from "kt/functions.js" */

/**
 * @typedef {object} Column
 * @property {string} id its name in the address
 * @property {string} title
 * @property {(a: Cost, b: Cost) => number} compare
 * @property {(cost: Cost) => HTMLTableCellElement} cell
 * @property {(cost: Cost) => number} [bar] the length of a bar behind the cell, in any unit
 */

const FIRST_ROWS = 200;

export class Table {
	#head = create("tr");
	#body = create("tbody");
	#more = create("button", { className: "more" });
	/** @type {Column[]} */
	#columns = [];
	/** @type {Cost[]} */
	#costs = [];
	#chosen = -1;

	/** @param {HTMLElement} host @param {(label: number, byArrow: boolean) => void} choose
	 * @param {boolean} arrowsChoose whether moving to a row chooses it */
	constructor(host, choose, arrowsChoose) {
		this.choose = choose;
		this.arrowsChoose = arrowsChoose;
		host.append(create("table", {}, create("thead", {}, this.#head), this.#body), this.#more);
		this.#more.onclick = () => {
			const shown = this.#body.rows.length;

			this.#addRows(5 * shown);
			this.#body.rows[shown].focus();
		};
	}

	/** @param {Column[]} columns @param {(column: Column) => HTMLTableCellElement} heading */
	setColumns(columns, heading) {
		this.#columns = columns;
		this.#head.replaceChildren(...columns.map((column) =>
			Object.assign(heading(column), { className: column.id, scope: "col" })));
	}

	/** @param {Cost[]} costs in order */
	setRows(costs) {
		const hadFocus = this.#body.contains(document.activeElement);

		this.#costs = costs;
		this.#body.replaceChildren();
		this.#addRows(FIRST_ROWS);
		this.mark(this.#chosen);
		if (hadFocus)
			this.focus();
	}

	/** Only the marked row, or else the first, is a stop for the Tab key. @param {number} label */
	mark(label) {
		const place = this.#costs.findIndex((cost) => cost.label === label);
		const stop = this.#body.rows[place] ?? this.#body.rows[0];

		this.#chosen = label;
		for (const row of this.#body.rows) {
			row.ariaCurrent = row.sectionRowIndex === place ? "true" : null;
			row.tabIndex = row === stop ? 0 : -1;
		}
	}

	revealMarked() {
		this.#body.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
	}

	focus() {
		[...this.#body.rows].find((row) => row.tabIndex === 0)?.focus();
	}

	/** @param {number} limit */
	#addRows(limit) {
		const longest = this.#columns.map(({ bar }) =>
			this.#costs.reduce((most, cost) => Math.max(most, bar?.(cost) ?? 0), 0));

		for (const cost of this.#costs.slice(this.#body.rows.length, limit)) {
			const cells = this.#columns.map(({ cell, bar }, i) => {
				const made = cell(cost);

				if (bar)
					made.style.setProperty("--length", formatShare(bar(cost), longest[i]));
				return made;
			});
			const row = create("tr", { tabIndex: -1 }, ...cells);

			row.onclick = () => this.choose(cost.label, false);
			row.onkeydown = (event) => this.#press(event, row.sectionRowIndex);
			this.#body.append(row);
		}
		this.#more.hidden = this.#costs.length <= limit;
		this.#more.textContent = `Show more of the ${formatNumber(this.#costs.length)}`;
	}

	/** @param {KeyboardEvent} event @param {number} place */
	#press(event, place) {
		const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];

		if (step === undefined)
			return;
		event.preventDefault();

		const row = this.#body.rows[place + step];

		row?.focus();
		if (row && (!step || this.arrowsChoose))
			this.choose(this.#costs[place + step].label, step !== 0);
	}
}
