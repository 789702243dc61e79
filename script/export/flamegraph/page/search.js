// Which names a search matches, and where they are in a graph.
import { CalleeFrame, CallerFrame } from "kt/frames.js";

/** @import { Frame } from "kt/frames.js" */
/** @import { Profile } from "kt/profile.js" */
/** @import { Tree } from "kt/tree.js" */

/** @param {string} text @returns {string} a regular expression that finds it */
export function escapePattern(text) {
	return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Case is ignored.
 * @param {Tree} tree @param {string} query @param {boolean} regex
 * @returns {Uint8Array|null} by label; null if the query is empty or no regular expression */
export function matchNames(tree, query, regex) {
	let pattern;

	if (!query)
		return null;
	try {
		pattern = new RegExp(regex ? query : escapePattern(query), "i");
	} catch {
		return null;
	}

	const matched = new Uint8Array(tree.labels);

	for (let label = 0; label < tree.labels; label++)
		matched[label] = Number(pattern.test(tree.name(label)));
	return matched;
}

/** The matching frames from the zoomed frame outwards. */
export class Matches {
	/** Matches in an unbranched chain are listed by its first frame, to save making the rest.
	 * @type {{frame: Frame, count: number}[]} */
	#found = [];
	/** By node: the weight of the stacks with a match in the node or its callees. */
	#weightFrom;
	/** By node: the matches among the node and its callers. */
	#countTo;
	count = 0;

	/** @param {Uint8Array} names by label @param {Frame} zoomed @param {number} side */
	constructor(names, zoomed, side) {
		const size = zoomed.profile.tree.end[zoomed.profile.event];

		this.names = names;
		this.side = side;
		this.#weightFrom = new Float64Array(size);
		this.#countTo = new Int32Array(size);
		this.#sumNodes(zoomed.profile);
		this.#find(zoomed);
		/** Each stack counts once, however many matches it has. */
		this.weight = this.weightIn(zoomed);
	}

	/** @param {Profile} profile */
	#sumNodes({ tree: { parent, label, end }, event, sides }) {
		for (let node = event + 1; node < end[event]; node++)
			this.#countTo[node] = this.#countTo[parent[node]] + this.names[label[node]];
		for (let node = end[event] - 1; node > event; node--) {
			if (this.names[label[node]])
				this.#weightFrom[node] = sides[this.side].total[node];
			this.#weightFrom[parent[node]] += this.#weightFrom[node];
		}
	}

	/** @param {Frame} zoomed */
	#find(zoomed) {
		const pending = [zoomed];

		for (let frame; (frame = pending.pop());) {
			let count = Number(this.has(frame));

			if (!this.weightIn(frame))
				continue;
			if (frame instanceof CallerFrame && frame.unbranched)
				count = this.#countTo[frame.nodes[0]];
			else
				for (let i = frame.children.length - 1; i >= 0; i--)
					pending.push(frame.children[i]);
			if (count)
				this.#found.push({ frame, count });
			this.count += count;
		}
		this.#found.sort((a, b) => b.frame.total[this.side] - a.frame.total[this.side]);
	}

	/** @param {Frame} frame */
	has(frame) {
		return frame.depth > 0 && this.names[frame.label] === 1;
	}

	/** @param {Frame} frame @returns {number} of the stacks with a match at or beyond it */
	weightIn(frame) {
		const { self } = frame.profile.sides[this.side];

		if (frame instanceof CalleeFrame)
			return this.#weightFrom[frame.node];

		const { leaves, nodes } = /** @type {CallerFrame} */ (frame);

		return leaves.reduce((sum, leaf, i) => sum + (this.#countTo[nodes[i]] ? self[leaf] : 0), 0);
	}

	/** @param {number} index from 0, widest first @returns {Frame|undefined} */
	at(index) {
		for (const { frame: first, count } of this.#found) {
			if (index >= count) {
				index -= count;
				continue;
			}
			for (let frame = first; ; frame = frame.children[0])
				if (this.has(frame) && index-- === 0)
					return frame;
		}
		return undefined;
	}
}
