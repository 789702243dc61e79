// The cells that lanes.c writes: events of one series that start and end in the same buckets.
// buckets.h explains them, and their slots. They are sorted by thread, track and start.

/** @import { TimelineData } from "kt/data.js" */
/** @import { Range } from "kt/state.js" */

/** As enum track, which says what the item and the detail of each are. */
export const EVENT = 0, SYSCALL = 1, CALL = 2, WAIT = 3;
export const RUNNING = 4, RUNNABLE = 5, BLOCKED = 6, SPAN = 7, TRACKS = 8;

export const DETAIL_MIXED = -1;

/** As enum column. */
const THREAD = 0, TRACK = 1, ITEM = 2, FIRST = 3, SLOTS = 4, DETAIL = 5;
const COUNT = 6, WEIGHT = 7, LEAD = 8, DURATION = 9, COLUMNS = 10;

export class Cells {
	#values;

	/** @param {TimelineData} timeline */
	constructor({ cells, width }) {
		this.#values = cells;
		this.width = width;
		this.size = cells.length / COLUMNS;
	}

	/** @param {number} cell */
	thread(cell) {
		return this.#values[cell * COLUMNS + THREAD];
	}

	/** @param {number} cell */
	track(cell) {
		return this.#values[cell * COLUMNS + TRACK];
	}

	/** @param {number} cell */
	item(cell) {
		return this.#values[cell * COLUMNS + ITEM];
	}

	/** @param {number} cell */
	detail(cell) {
		return this.#values[cell * COLUMNS + DETAIL];
	}

	/** @param {number} cell */
	count(cell) {
		return this.#values[cell * COLUMNS + COUNT];
	}

	/** The sum of its events' durations. @param {number} cell */
	duration(cell) {
		return this.#values[cell * COLUMNS + DURATION];
	}

	/** @param {number} cell */
	weight(cell) {
		return this.#values[cell * COLUMNS + (this.track(cell) === WAIT ? DURATION : WEIGHT)];
	}

	/** Whether it is one event, whose start and end are known to the nanosecond.
	 * @param {number} cell */
	isExact(cell) {
		return this.count(cell) === 1 && this.duration(cell) > 0;
	}

	/** No event of it starts earlier. @param {number} cell */
	start(cell) {
		const at = cell * COLUMNS, edge = (this.#values[at + FIRST] >> 1) * this.width;

		return this.isExact(cell) ? edge + this.#values[at + LEAD] : edge;
	}

	/** No event of it ends later. @param {number} cell */
	end(cell) {
		const at = cell * COLUMNS;

		if (this.isExact(cell))
			return this.start(cell) + this.duration(cell);
		return ((this.#values[at + FIRST] + this.#values[at + SLOTS] + 1) >> 1) * this.width;
	}

	/** Whether --time would select its events.
	 * @param {number} cell @param {Range} range whose ends are edges of buckets */
	overlaps(cell, range) {
		const first = this.#values[cell * COLUMNS + FIRST];
		const last = first + this.#values[cell * COLUMNS + SLOTS];

		return first * this.width <= 2 * range[1] && last * this.width >= 2 * range[0];
	}

	/** The part of its duration that --time would count.
	 * @param {number} cell @param {Range} range that it overlaps */
	timeWithin(cell, range) {
		const at = cell * COLUMNS, count = this.count(cell), duration = this.duration(cell);
		const first = this.#values[at + FIRST], last = first + this.#values[at + SLOTS];
		const edge = (first >> 1) * this.width, lead = this.#values[at + LEAD];
		// Sums of the events' times, counted from that edge.
		const starts = first * this.width < 2 * range[0] ? count * (range[0] - edge) : lead;
		const ends = last * this.width > 2 * range[1] ? count * (range[1] - edge) : lead + duration;

		return ends - starts;
	}

	/** @param {number} cell @param {Range} range that it overlaps */
	weightWithin(cell, range) {
		return this.track(cell) === WAIT ? this.timeWithin(cell, range) : this.weight(cell);
	}
}
