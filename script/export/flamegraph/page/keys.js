// The keys that work all over the page.
import { element } from "kt/dom.js";

/** @import { Graph } from "kt/graph.js" */
/** @import { Scene } from "kt/scene.js" */
/** @import { SearchBox } from "kt/searchbox.js" */
/** @import { Tables } from "kt/tables.js" */

/** @param {Scene} scene @param {Graph} graph @param {Tables} tables @param {SearchBox} search */
export function mountKeys(scene, graph, tables, search) {
	const { store } = scene, box = element("search", HTMLInputElement);
	const focusView = () => (scene.view === "table" ? tables : element("canvas")).focus();

	/** Undoes the narrowest choice. */
	function widen() {
		if (scene.view === "table" && store.state.function)
			tables.close();
		else if (scene.zoomed.depth)
			graph.resetZoom();
		else if (store.state.span)
			store.set({ span: "" });
		else
			store.set({ range: null });
	}

	/** @type {Record<string, ((event: KeyboardEvent) => void)|undefined>} */
	const inSearch = {
		Enter: ({ shiftKey }) =>
			scene.view === "table" ? focusView() : search.step(shiftKey ? -1 : 1),
		Escape() {
			store.set({ search: "" });
			focusView();
		},
	};
	/** @type {typeof inSearch} */
	const elsewhere = {
		"/"() {
			box.focus();
			box.select();
		},
		"n": () => search.step(1),
		"N": () => search.step(-1),
		"Escape": widen,
	};

	document.onkeydown = (event) => {
		const action = (event.target === box ? inSearch : elsewhere)[event.key];

		// A list takes letters to find an option by.
		if (!action || event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey ||
			(event.target instanceof HTMLSelectElement && /^\w$/.test(event.key)))
			return;
		event.preventDefault();
		action(event);
	};
	// These buttons go out of use when they are pressed, and would take the focus with them.
	element("range").onclick = () => {
		store.set({ range: null, span: "" });
		focusView();
	};
	element("reset").onclick = () => {
		graph.resetZoom();
		focusView();
	};
}
