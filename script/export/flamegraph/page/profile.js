// The weights of the call tree for one event, thread and range of time.
import { formatChange, formatCount, formatNumber, formatTime } from "kt/format.js";
import { ALL_THREADS } from "kt/tree.js";

/** @import { Tree } from "kt/tree.js" */

export const NEW = 0, BASELINE = 1;

/** One side's sums, by node. In a differential page they are means of the side's runs. */
class Weights {
	/** @param {number} size */
	constructor(size) {
		this.self = new Float64Array(size);
		this.selfCount = new Float64Array(size);
		this.total = new Float64Array(size);
		this.count = new Float64Array(size);
	}

	/** @param {Tree} tree @param {number} event @param {number} runs */
	accumulate(tree, event, runs) {
		for (let node = tree.end[event] - 1; node >= event; node--) {
			this.total[node] += this.self[node] /= runs;
			this.count[node] += this.selfCount[node] /= runs;
			if (node !== event) {
				this.total[tree.parent[node]] += this.total[node];
				this.count[tree.parent[node]] += this.count[node];
			}
		}
	}
}

export class Profile {
	/** @param {Tree} tree @param {ArrayLike<number>} sums rows like those of Data
	 * @param {number} event a node @param {number} thread */
	constructor(tree, sums, event, thread) {
		const { data } = tree, end = tree.end[event];
		const runs = data.differential ? [data.runs || 1, data.baselineRuns || 1] : [1];

		this.tree = tree;
		this.event = event;
		this.differential = data.differential;
		this.timed = data.timedEvents.includes(tree.nodeName(event));
		this.sides = runs.map(() => new Weights(end));
		/** @type {Map<number, number[]>} the weight of each thread, chosen or not, by side */
		this.threads = new Map();
		for (let i = 0; i < sums.length; i += 5) {
			const node = sums[i], owner = sums[i + 1], side = sums[i + 2];

			if (node < event || node >= end || !sums[i + 3])
				continue;

			const weights = this.threads.get(owner) ?? [0, 0];

			weights[side] += sums[i + 4] / runs[side];
			this.threads.set(owner, weights);
			if (thread === ALL_THREADS || owner === thread) {
				this.sides[side].selfCount[node] += sums[i + 3];
				this.sides[side].self[node] += sums[i + 4];
			}
		}
		this.sides.forEach((weights, side) => weights.accumulate(tree, event, runs[side]));
	}

	/** @param {number} side */
	whole(side) {
		return this.sides[side].total[this.event];
	}

	/** @param {number} weight */
	format(weight) {
		return this.timed ? formatTime(weight) : formatNumber(weight);
	}

	/** @param {number} weight @param {number} count */
	formatTotal(weight, count) {
		const events = formatCount(count, "event");

		return weight === count ? events : `${this.format(weight)} in ${events}`;
	}

	/** @param {number[]} weights by side @param {string} change in words */
	formatSides(weights, change = formatChange(weights[BASELINE], weights[NEW])) {
		return `${this.format(weights[BASELINE])} → ${this.format(weights[NEW])} a run (${change})`;
	}
}
