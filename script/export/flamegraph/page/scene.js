// Everything that follows from the state. A part is worked out again only if its inputs changed.
import { CalleeFrame, CallerFrame } from "kt/frames.js";
import { sumFunctions } from "kt/functions.js";
import { BASELINE, NEW, Profile } from "kt/profile.js";
import { Matches, matchNames } from "kt/search.js";
import { sumsInRange } from "kt/timeline/range.js";

/** @import { Frame } from "kt/frames.js" */
/** @import { Store } from "kt/state.js" */
/** @import { Tree } from "kt/tree.js" */

export class Scene {
	/** @type {Map<string, {inputs: unknown[], value: unknown}>} */
	#cache = new Map();

	/** @param {Tree} tree @param {Store} store */
	constructor(tree, store) {
		this.tree = tree;
		this.store = store;
	}

	/** @template {unknown[]} Inputs @template Value
	 * @param {string} name @param {[...Inputs]} inputs
	 * @param {(...inputs: Inputs) => Value} compute @returns {Value} */
	#cached(name, inputs, compute) {
		let entry = this.#cache.get(name);

		if (!entry?.inputs.every((input, i) => input === inputs[i]))
			this.#cache.set(name, entry = { inputs, value: compute(...inputs) });
		return /** @type {Value} */ (entry.value);
	}

	get view() {
		const { view } = this.store.state;

		return view === "inverted" || view === "table" ? view : "graph";
	}

	get side() {
		return this.tree.data.differential && this.store.state.side === "baseline" ? BASELINE : NEW;
	}

	get profile() {
		const { tree, store: { state } } = this;
		const sums = this.#cached("sums", [state.range],
			(range) => range ? sumsInRange(tree.data, range) : tree.data.sums);

		return this.#cached("profile", [sums, tree.chosenEvent(state), tree.chosenThread(state)],
			(...choice) => new Profile(tree, ...choice));
	}

	get functions() {
		return this.#cached("functions", [this.profile], sumFunctions);
	}

	/** @returns {Frame} */
	get root() {
		if (this.view === "inverted")
			return this.#cached("callers", [this.profile], CallerFrame.root);
		return this.#cached("callees", [this.profile], (profile) => new CalleeFrame(profile));
	}

	/** The member of the state that holds the zoom of the graph that is shown. */
	get zoomKey() {
		return this.view === "inverted" ? "invertedZoom" : "zoom";
	}

	/** The table is never zoomed. */
	get zoomed() {
		const path = this.view === "table" ? "" : this.store.state[this.zoomKey];

		return this.#cached("zoomed", [this.root, path, this.side],
			(root, ...place) => root.follow(...place));
	}

	get matchedNames() {
		const { search, regex } = this.store.state;

		return this.#cached("names", [this.tree, search, regex === "1"], matchNames);
	}

	get matches() {
		return this.#cached("matches", [this.matchedNames, this.zoomed, this.side],
			(names, ...place) => names && new Matches(names, ...place));
	}
}
