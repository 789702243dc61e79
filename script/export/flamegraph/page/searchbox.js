// The search box, what it found, and the steps from match to match.
import { element } from "kt/dom.js";
import { formatCount, formatNumber, formatShare } from "kt/format.js";
import { changed } from "kt/state.js";

/** @import { Graph } from "kt/graph.js" */
/** @import { Scene } from "kt/scene.js" */
/** @import { Matches } from "kt/search.js" */

export class SearchBox {
	#scene;
	#graph;
	#input = element("search", HTMLInputElement);
	/** The match that the reader has stepped to. @type {{among: Matches, index: number}|null} */
	#current = null;
	/** Whether the last change was typed here. A whole word is then one step of the history. */
	#typing = false;

	/** @param {Scene} scene @param {Graph} graph */
	constructor(scene, graph) {
		const { store } = scene;

		this.#scene = scene;
		this.#graph = graph;
		this.#input.oninput = () => {
			store.set({ search: this.#input.value }, { replace: this.#typing });
			this.#typing = true;
		};
		this.#input.onblur = () => {
			this.#typing = false;
		};
		element("regex").onclick = () => store.set({ regex: store.state.regex ? "" : "1" });
		element("previous").onclick = () => this.step(-1);
		element("next").onclick = () => this.step(1);
		store.subscribe((state, before) => {
			this.#typing = false;
			if (changed(state, before, "search") && this.#input.value !== state.search)
				this.#input.value = state.search;
			element("regex").ariaPressed = String(state.regex === "1");
			this.#showResult();
		});
	}

	/** @param {number} direction 1 for the next match, -1 for the one before */
	step(direction) {
		const { matches, view } = this.#scene;

		if (!matches?.count || view === "table")
			return;

		const start = direction > 0 ? -1 : 0;
		const from = this.#current?.among === matches ? this.#current.index : start;
		const index = (from + direction + matches.count) % matches.count;

		this.#current = { among: matches, index };
		this.#graph.select(matches.at(index));
		this.#showResult();
	}

	#showResult() {
		const { matches, view } = this.#scene;

		element("found").hidden = !this.#scene.store.state.search;
		element("matched").textContent = this.#describe();
		element("previous").hidden = element("next").hidden = !matches?.count || view === "table";
	}

	#describe() {
		const { matches, zoomed, side, view, store: { state } } = this.#scene;

		if (!matches)
			return state.search ? "Not a regular expression" : "";
		if (!matches.count)
			return zoomed.depth ? "No match in the zoom" : "No match";

		const share = formatShare(matches.weight, zoomed.total[side]);

		if (view === "table") {
			const labels = [...this.#scene.functions.keys()]
				.filter((label) => matches.names[label]);

			return `${share} in ${formatCount(labels.length, "function")}`;
		}

		const place = this.#current?.among === matches ?
			` (at ${formatNumber(this.#current.index + 1)})` : "";

		return `${share}${zoomed.depth ? " of the zoom" : ""} in ` +
			`${formatCount(matches.count, "frame")}${place}`;
	}
}
