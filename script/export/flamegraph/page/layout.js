// Where the frames go. Only what can be seen is visited, which keeps a huge tree quick.

/** @import { Frame } from "kt/frames.js" */
/** @import { Scene } from "kt/scene.js" */

/** @typedef {{frame: Frame, x: number, width: number}} Box */

const NARROWEST = 0.3; // pixels

export class Layout {
	/** By depth, from left to right. @type {Box[][]} */
	rows = [];
	/** Frames that are too narrow to be drawn, but lead to a match. @type {Box[]} */
	hiddenMatches = [];

	/** @param {Scene} scene @param {number} width
	 * @param {Frame|null} kept gets a box however narrow it is */
	constructor({ zoomed, side, matches }, width, kept) {
		const scale = width / zoomed.total[side], trail = new Set();

		for (let frame = kept; frame; frame = frame.parent)
			trail.add(frame);
		for (let frame = /** @type {Frame|null} */ (zoomed); frame; frame = frame.parent)
			this.rows[frame.depth] = [{ frame, x: 0, width }];
		for (let depth = zoomed.depth; this.rows[depth]; depth++) {
			for (const parent of this.rows[depth]) {
				let { x } = parent;

				for (const frame of parent.frame.children) {
					const box = { frame, x, width: frame.total[side] * scale };

					if (box.width >= NARROWEST || trail.has(frame))
						(this.rows[depth + 1] ??= []).push(box);
					else if (matches?.weightIn(frame))
						this.hiddenMatches.push(box);
					x += box.width;
				}
			}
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
