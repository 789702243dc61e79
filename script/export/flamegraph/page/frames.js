// The frames of a graph. Children are worked out when first asked for, since few are ever seen.

/** @import { Profile } from "kt/profile.js" */

export class Frame {
	/** @type {Frame[]|undefined} */
	#children;
	// Each by side.
	total = [0, 0];
	self = [0, 0];
	count = [0, 0];

	/** @param {Profile} profile @param {Frame|null} parent @param {number} label */
	constructor(profile, parent, label) {
		this.profile = profile;
		this.parent = parent;
		this.label = label;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
	}

	/** @returns {Frame[]} */
	expand() {
		return [];
	}

	get children() {
		return this.#children ??= this.expand();
	}

	get key() {
		return this.profile.tree.key(this.label);
	}

	/** How the address names the frame: the keys of the names that lead to it. */
	get path() {
		const keys = [];

		for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent)
			keys.push(frame.key);
		return keys.reverse().join(".");
	}

	/** @param {string} path @param {number} side
	 * @returns {Frame} the last frame of the path that has any weight */
	follow(path, side) {
		let frame = /** @type {Frame} */ (this);

		for (const key of path.split(".")) {
			const next = frame.children.find((child) => child.key === key);

			if (!next?.total[side])
				break;
			frame = next;
		}
		return frame;
	}
}

/** A node of the call tree. Its children are its callees, by name. */
export class CalleeFrame extends Frame {
	/** @param {Profile} profile @param {Frame|null} parent @param {number} node */
	constructor(profile, parent = null, node = profile.event) {
		super(profile, parent, profile.tree.label[node]);
		this.node = node;
		profile.sides.forEach((weights, side) => {
			this.total[side] = weights.total[node];
			this.self[side] = weights.self[node];
			this.count[side] = weights.count[node];
		});
	}

	expand() {
		const { end } = this.profile.tree, children = [];

		for (let node = this.node + 1; node < end[this.node]; node = end[node])
			children.push(new CalleeFrame(this.profile, this, node));
		return children;
	}
}

/** A frame of the inverted graph: the stacks that end in the same functions. The root's children
 * are the functions that were running, and theirs are their callers, heaviest first. */
export class CallerFrame extends Frame {
	/** The innermost node of each stack. @type {number[]} */
	leaves = [];
	/** The node of each stack that this frame stands for. @type {number[]} */
	nodes = [];

	/** @param {Profile} profile */
	static root(profile) {
		const { tree, event, sides } = profile;
		const root = new CallerFrame(profile, null, tree.label[event]);

		for (let node = event; node < tree.end[event]; node++)
			if (sides.some((weights) => weights.selfCount[node]))
				root.#add(node, node);
		return root;
	}

	/** @param {number} leaf @param {number} node */
	#add(leaf, node) {
		this.leaves.push(leaf);
		this.nodes.push(node);
		this.profile.sides.forEach((weights, side) => {
			this.total[side] += weights.self[leaf];
			this.count[side] += weights.selfCount[leaf];
		});
	}

	/** Whether the frames beyond this one form a single chain. */
	get unbranched() {
		return this.depth > 0 && this.nodes.length === 1;
	}

	expand() {
		const { profile } = this, { parent, label } = profile.tree;
		/** @type {Map<number, CallerFrame>} */
		const byLabel = new Map();

		this.leaves.forEach((leaf, i) => {
			const node = this.depth ? parent[this.nodes[i]] : leaf;

			if (node === profile.event)
				return;

			const child = byLabel.get(label[node]) ?? new CallerFrame(profile, this, label[node]);

			byLabel.set(label[node], child);
			child.#add(leaf, node);
		});
		return [...byLabel.values()]
			.sort((a, b) => b.total[0] - a.total[0] || b.total[1] - a.total[1]);
	}
}
