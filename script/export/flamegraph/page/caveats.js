// What the reader should know before trusting the figures.
import { element } from "kt/dom.js";
import { Profile } from "kt/profile.js";
import { ALL_THREADS } from "kt/tree.js";

/** @import { State, Store } from "kt/state.js" */
/** @import { Tree } from "kt/tree.js" */

/** @param {Tree} tree @returns {string[]} */
function findGaps(tree) {
	if (!tree.events.length)
		return ["There are no events."];
	if (!tree.data.differential)
		return [];
	return tree.events
		.filter((event) => new Profile(tree, tree.data.sums, event, ALL_THREADS).sides
			.some((weights) => !weights.count[event]))
		.map((event) => `Only one side has ${tree.nodeName(event)}.`);
}

/** A link may have been made for another trace. @param {Tree} tree @param {State} state */
function findStrangers(tree, state) {
	const sentences = [];

	if (state.event && tree.nodeName(tree.chosenEvent(state)) !== state.event)
		sentences.push(`The event in the address, ${state.event}, is not in this page.`);
	if (state.thread && tree.chosenThread(state) === ALL_THREADS)
		sentences.push(`The thread in the address, ${state.thread}, is not in this page.`);
	return sentences;
}

/** @param {Tree} tree @param {Store} store */
export function mountCaveats(tree, store) {
	const lasting = [...findGaps(tree), ...tree.data.caveats];

	store.subscribe((state) => {
		const text = [...lasting, ...findStrangers(tree, state)].join(" ");

		element("caveats").textContent = text;
		element("caveats").hidden = !text;
	});
}
