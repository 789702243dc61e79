/**
 * What flamegraph.c writes. The long lists are flat, with a fixed number of items to a row.
 *
 * @typedef {object} Data
 * @property {boolean} differential
 * @property {number} runs
 * @property {number} baselineRuns
 * @property {string[]} timedEvents those whose weights are nanoseconds
 * @property {string[]} caveats
 * @property {string[]} threads
 * @property {string[]} modules
 * @property {(string|number)[]} names text, kind, module (from 1; 0 for none)
 * @property {number[]} nodes how far back the parent is (0 for an event), name; depth first
 * @property {number[]} sums node, thread, side, count, weight
 */

/** @returns {Promise<Data>} */
export async function loadData() {
	return JSON.parse(document.getElementById("data")?.textContent ?? "");
}
