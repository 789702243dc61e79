// What the reader has chosen. The address holds it, and every part of the page follows it.

/** @typedef {readonly [from: number, to: number]} Range nanoseconds */

/**
 * Things are named, not numbered, so that a link still fits after the page is made again.
 *
 * @typedef {object} State
 * @property {string} view "graph", "inverted" or "table"
 * @property {string} event empty for the first
 * @property {string} thread empty for all
 * @property {Range|null} range
 * @property {string} span the one that is chosen in the timeline
 * @property {string} side "new" or "baseline": which of them gives the frames their widths
 * @property {string} search
 * @property {string} regex "1" if the search is a regular expression
 * @property {string} zoom the path of a frame of the graph
 * @property {string} invertedZoom the same for the inverted graph
 * @property {string} sort a column of the table, after "-" if its order is reversed
 * @property {string} function the key of the one whose callers and callees are shown
 */

/** @typedef {(state: State, before: State|null) => void} Listener */

/** @type {State} */
const DEFAULTS = {
	view: "graph", event: "", thread: "", range: null, span: "", side: "new", search: "",
	regex: "", zoom: "", invertedZoom: "", sort: "", function: "",
};
const KEYS = /** @type {(keyof State)[]} */ (Object.keys(DEFAULTS));

/** @param {string} text @returns {Range|null} */
function parseRange(text) {
	const [from, to] = text.split("_").map(Number);

	return Number.isFinite(to - from) && from < to ? [from, to] : null;
}

/** @returns {State} */
function readAddress() {
	const given = new URLSearchParams(location.hash.slice(1));
	const state = { ...DEFAULTS, range: parseRange(given.get("range") ?? "") };

	for (const key of KEYS)
		if (key !== "range")
			state[key] = given.get(key) ?? DEFAULTS[key];
	return state;
}

/** @param {State} state */
function formatAddress(state) {
	const values = { ...state, range: state.range?.join("_") ?? "" };
	const chosen = KEYS.filter((key) => state[key] !== DEFAULTS[key]);

	return `#${new URLSearchParams(chosen.map((key) => [key, values[key]]))}`;
}

export class Store {
	/** @type {Listener[]} */
	#listeners = [];
	state = readAddress();

	constructor() {
		addEventListener("popstate", () => this.#publish(readAddress()));
	}

	/** Calls the listener now, and after each change. @param {Listener} listener */
	subscribe(listener) {
		this.#listeners.push(listener);
		listener(this.state, null);
	}

	/** Back undoes a change, unless it replaces the one before it.
	 * @param {Partial<State>} change */
	set(change, { replace = false } = {}) {
		const state = { ...this.state, ...change }, address = formatAddress(state);

		if (address === formatAddress(this.state))
			return;
		try {
			history[replace ? "replaceState" : "pushState"](null, "", address);
		} finally {
			// A browser may refuse changes that come too fast. The page still follows them.
			this.#publish(state);
		}
	}

	/** @param {State} state */
	#publish(state) {
		const before = this.state;

		// Listeners compare ranges by identity.
		if (String(state.range) === String(before.range))
			state.range = before.range;
		this.state = state;
		for (const listener of this.#listeners)
			listener(state, before);
	}
}

/** @param {State} state @param {State|null} before @param {(keyof State)[]} keys */
export function changed(state, before, ...keys) {
	return keys.some((key) => state[key] !== before?.[key]);
}
