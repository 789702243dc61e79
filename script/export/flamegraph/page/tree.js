// The shape of the call tree, and the names in it. profile.js gives it weights.

/** @import { Data } from "kt/data.js" */
/** @import { State } from "kt/state.js" */

export const ALL_THREADS = -1, NO_NODE = -1;

/** In the order of enum name_kind. The last is for what is not code. */
const KINDS = /** @type {const} */ (["user", "kernel", "JIT", ""]);

/** @typedef {typeof KINDS[number]} Kind */

/** Adds the name if it is missing. @param {Data["names"]} names @returns {number} a label */
function findUnknown(names) {
	const row = ["[unknown]", KINDS.indexOf(""), 0], place = names.indexOf(row[0]);

	return (place >= 0 ? place : names.push(...row) - row.length) / row.length;
}

/** A node's descendants are the nodes after it, up to its end. Nodes of one name share a label. */
export class Tree {
	/** @param {Data} data */
	constructor(data) {
		const size = data.nodes.length / 2;

		this.data = data;
		/** The label of what has no name, and of events without a stack. */
		this.unknown = findUnknown(data.names);
		this.labels = data.names.length / 3;
		this.parent = new Int32Array(size);
		this.label = new Int32Array(size);
		this.depth = new Int32Array(size);
		this.end = new Int32Array(size);
		/** @type {number[]} the roots */
		this.events = [];
		/** Above the outermost functions are the event and, unless builds differ, the command. */
		this.functionDepth = data.differential ? 1 : 2;
		for (let node = 0; node < size; node++) {
			const back = data.nodes[2 * node];

			this.parent[node] = back ? node - back : NO_NODE;
			this.label[node] = data.nodes[2 * node + 1];
			this.depth[node] = back ? this.depth[node - back] + 1 : 0;
			if (!back)
				this.events.push(node);
		}
		for (let node = size - 1; node >= 0; node--) {
			this.end[node] ||= node + 1;
			if (this.parent[node] !== NO_NODE)
				this.end[this.parent[node]] ||= this.end[node];
		}
	}

	/** @param {number} label */
	name(label) {
		return String(this.data.names[3 * label]);
	}

	/** @param {number} label @returns {Kind} */
	kind(label) {
		return KINDS[Number(this.data.names[3 * label + 1])];
	}

	/** @param {number} label */
	module(label) {
		return this.data.modules[Number(this.data.names[3 * label + 2]) - 1] ?? "";
	}

	/** A hash of the name, its kind and a prefix (32-bit FNV-1a). @param {number} label */
	hash(label, prefix = "") {
		const text = `${prefix}${this.kind(label)} ${this.name(label)}`;
		let hash = 0x811c9dc5;

		for (let i = 0; i < text.length; i++)
			hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
		return hash >>> 0;
	}

	/** How the address refers to a name, which may be thousands of characters long.
	 * @param {number} label */
	key(label) {
		const byModule = !this.data.differential && this.kind(label) === "user";

		return this.hash(label, byModule ? this.module(label) : "").toString(36);
	}

	/** @param {number} node */
	nodeName(node) {
		return this.name(this.label[node]);
	}

	/** @param {State} state @returns {number} a node */
	chosenEvent(state) {
		return this.events.find((event) => this.nodeName(event) === state.event) ?? this.events[0];
	}

	/** @param {State} state @returns {number} an index of data.threads, or ALL_THREADS */
	chosenThread(state) {
		return state.thread ? this.data.threads.indexOf(state.thread) : ALL_THREADS;
	}
}
