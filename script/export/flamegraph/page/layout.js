// Where the frames go. Only what can be seen is visited, which keeps a huge tree quick.

/** @import { Frame } from "kt/frames.js" */
/** @import { Scene } from "kt/scene.js" */

/** @typedef {{frame: Frame, x: number, width: number}} Box */
/** @typedef {{depth: number, x: number, width: number, count: number}} Crowd */

const NARROWEST = 0.3; // pixels

export class Layout {
	/** By depth, from left to right. @type {Box[][]} */
	rows = [];
	/** Frames that are too narrow to be drawn, but lead to a match. @type {Box[]} */
	hiddenMatches = [];
	/** Each stands for neighbours that are too narrow to be drawn. @type {Crowd[]} */
	crowds = [];
	#scale;
	#side;
	/** The kept frame and those between it and the root. */
	#trail = new Set();

	/** @param {Scene} scene @param {number} width
	 * @param {Frame|null} kept gets a box however narrow it is */
	constructor({ zoomed, side, matches }, width, kept) {
		this.#scale = width / (zoomed.total[side] || 1);
		this.#side = side;
		this.zoomed = zoomed;
		this.matches = matches;
		for (let frame = kept; frame; frame = frame.parent)
			this.#trail.add(frame);
		for (let frame = /** @type {Frame|null} */ (zoomed); frame; frame = frame.parent)
			this.rows[frame.depth] = [{ frame, x: 0, width }];
		for (let depth = zoomed.depth; this.rows[depth]; depth++)
			for (const box of this.rows[depth])
				this.#placeChildren(box);
		this.crowds = this.crowds.filter((crowd) => crowd.width >= 1);
	}

	/** @param {Box} parent */
	#placeChildren({ frame: { children, depth }, x }) {
		/** @type {Crowd|null} */
		let crowd = null;

		for (const frame of children) {
			const box = { frame, x, width: frame.total[this.#side] * this.#scale };

			if (!box.width)
				continue;
			x += box.width;
			if (box.width >= NARROWEST || this.#trail.has(frame)) {
				(this.rows[depth + 1] ??= []).push(box);
				crowd = null;
				continue;
			}
			if (this.matches?.weightIn(frame))
				this.hiddenMatches.push(box);
			if (!crowd)
				this.crowds.push(crowd = { depth: depth + 1, x: box.x, width: 0, count: 0 });
			crowd.width += box.width;
			crowd.count++;
		}
	}

	/** @param {Frame|null} frame */
	boxOf(frame) {
		return frame ? this.rows[frame.depth]?.find((box) => box.frame === frame) : undefined;
	}

	/** @param {number} depth @param {number} x */
	frameAt(depth, x) {
		return this.rows[depth]?.find((box) => x >= box.x && x < box.x + box.width)?.frame;
	}

	/** @param {Frame} frame @param {number} step -1 for the left, 1 for the right */
	beside(frame, step) {
		const row = this.rows[frame.depth];

		return row[row.findIndex((box) => box.frame === frame) + step]?.frame;
	}

	/** @param {Frame} frame @returns {Frame|undefined} */
	widestChild(frame) {
		return this.rows[frame.depth + 1]?.filter((box) => box.frame.parent === frame)
			.sort((a, b) => b.width - a.width)[0]?.frame;
	}
}
