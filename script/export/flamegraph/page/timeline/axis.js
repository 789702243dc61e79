// The stretch of time that is in sight, and where on the canvas a moment lies.
import { formatSeconds, snapOutward } from "kt/timeline/range.js";

/** @import { TimelineData } from "kt/data.js" */
/** @import { Range } from "kt/state.js" */

const FEWEST_BUCKETS = 4;
const TICK_SPACING = 90; // pixels, at least

export class Axis {
	/** Where the lanes begin, after the names of their threads. */
	left = 0;
	/** Of the lanes. */
	pixels = 1;

	/** @param {TimelineData} timeline @param {() => void} onMove */
	constructor({ first, last, width }, onMove) {
		this.bucket = width;
		this.whole = snapOutward([first, Math.max(last, first + width)], width);
		this.from = this.whole[0];
		this.to = this.whole[1];
		this.onMove = onMove;
	}

	/** The time that one pixel stands for. */
	get grain() {
		return (this.to - this.from) / this.pixels;
	}

	get isZoomed() {
		return this.from > this.whole[0] || this.to < this.whole[1];
	}

	/** What the ends of a new range are multiples of: a round time, and whole buckets. */
	get step() {
		return Math.max(this.bucket, 10 ** Math.floor(Math.log10(2 * this.grain)));
	}

	/** @param {number} time */
	x(time) {
		return this.left + (time - this.from) / this.grain;
	}

	/** @param {number} x @returns {number} a time that is in sight */
	time(x) {
		return this.from + Math.min(Math.max(x - this.left, 0), this.pixels) * this.grain;
	}

	/** The range from one moment to another, in either order, to the nearest steps.
	 * @param {number} a @param {number} b @returns {Range} */
	rangeBetween(a, b) {
		const { step, whole } = this, around = snapOutward(whole, step);
		const [from, to] = [Math.min(a, b), Math.max(a, b)].map((time, end) =>
			time === whole[end] ? around[end] : Math.round(time / step) * step);

		return from < to ? [from, to] : snapOutward([Math.min(a, b), Math.max(a, b) + 1], step);
	}

	/** @param {number} from @param {number} length */
	#show(from, length) {
		const [first, last] = this.whole;

		this.from = Math.max(first, Math.min(from, last - length));
		this.to = Math.min(last, this.from + length);
		this.onMove();
	}

	/** @param {number} factor above 1 to zoom in @param {number} time which stays in its place */
	zoom(factor, time = (this.from + this.to) / 2) {
		const before = this.to - this.from;
		const length = Math.max(before / factor, Math.min(before, FEWEST_BUCKETS * this.bucket));

		this.#show(time - (time - this.from) * length / before, length);
	}

	/** @param {number} time */
	pan(time) {
		this.#show(this.from + time, this.to - this.from);
	}

	/** Shows the range, with a margin. @param {Range} range @param {number} margin a share of it */
	fit([from, to], margin) {
		const length = Math.max((to - from) * (1 + 2 * margin), FEWEST_BUCKETS * this.bucket);

		this.#show((from + to - length) / 2, length);
	}

	/** @returns {[x: number, label: string][]} */
	ticks() {
		const least = Math.max(1, TICK_SPACING * this.grain);
		const decade = 10 ** Math.floor(Math.log10(least));
		const step = decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
		const first = Math.ceil(this.from / step), count = Math.floor(this.to / step) - first + 1;

		return Array.from({ length: Math.min(count, this.pixels) }, (_, i) => (first + i) * step)
			.map((time) => [this.x(time), `${formatSeconds(time)} s`]);
	}
}
