// The cost of each function, and of its calls. Under recursion a stack still counts once.

/** @import { Profile } from "kt/profile.js" */

/** @typedef {{label: number, self: number[], total: number[]}} Cost the weights are by side */

/** @param {number} label @returns {Cost} */
function emptyCost(label) {
	return { label, self: [0, 0], total: [0, 0] };
}

/** Sums the nodes by a label that is chosen for each. A node adds nothing to the total if one of
 * its callers was given the same label.
 * @param {Profile} profile
 * @param {(node: number) => number} labelOf negative to leave the node out
 * @returns {Map<number, Cost>} */
function sumBy({ tree, event, sides }, labelOf) {
	const costs = new Map();
	/** By label: the end of the last node that was added to the total. */
	const countedUntil = new Int32Array(tree.labels);

	for (let node = event + 1; node < tree.end[event]; node++) {
		const label = tree.depth[node] < tree.functionDepth ? -1 : labelOf(node);

		if (label < 0 || !sides.some((weights) => weights.count[node]))
			continue;

		const cost = costs.get(label) ?? emptyCost(label);
		const outermost = node >= countedUntil[label];

		costs.set(label, cost);
		sides.forEach((weights, side) => {
			cost.self[side] += weights.self[node];
			cost.total[side] += outermost ? weights.total[node] : 0;
		});
		if (outermost)
			countedUntil[label] = tree.end[node];
	}
	return costs;
}

/** Events without a stack count as "[unknown]", so that the self costs add up to the whole.
 * @param {Profile} profile */
export function sumFunctions(profile) {
	const { tree, event, sides } = profile, costs = sumBy(profile, (node) => tree.label[node]);
	const unknown = costs.get(tree.unknown) ?? emptyCost(tree.unknown);

	for (let node = event; node < tree.end[event]; node++) {
		if (tree.depth[node] >= tree.functionDepth || !sides.some((side) => side.selfCount[node]))
			continue;
		costs.set(tree.unknown, unknown);
		sides.forEach(({ self }, side) => {
			unknown.self[side] += self[node];
			unknown.total[side] += self[node];
		});
	}
	return costs;
}

/** A total is the weight of the stacks in which that function calls this one.
 * @param {Profile} profile @param {number} callee a label */
export function sumCallers(profile, callee) {
	const { label, parent, depth, functionDepth } = profile.tree;

	return sumBy(profile, (node) =>
		label[node] === callee && depth[node] > functionDepth ? label[parent[node]] : -1);
}

/** A total is the weight of the stacks in which this function calls that one.
 * @param {Profile} profile @param {number} caller a label */
export function sumCallees(profile, caller) {
	const { label, parent } = profile.tree;

	return sumBy(profile, (node) => label[parent[node]] === caller ? label[node] : -1);
}
