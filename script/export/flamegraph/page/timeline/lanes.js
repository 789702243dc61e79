// Which cells each thread has, and where its bands lie. It does not touch the page.
import {
	BLOCKED, CALL, Cells, EVENT, RUNNABLE, RUNNING, SPAN, SYSCALL, TRACKS, WAIT,
} from "kt/timeline/cells.js";

/** @import { SlowSpan, TimelineData } from "kt/data.js" */
/** @import { Range } from "kt/state.js" */
/** @import { Tree } from "kt/tree.js" */

export const BAND = 11; // pixels
const PADDING = 3, LOWEST_LANE = 22;

/** Spans that nest deeper share the last row. */
const MOST_ROWS = 4;

export const STATES = [RUNNING, RUNNABLE, BLOCKED];

/** From the top of a lane. Each band has the cells of some tracks. */
const BANDS = /** @type {const} */ ([
	["events", [EVENT]], ["states", STATES], ["syscalls", [SYSCALL]], ["spans", [SPAN]],
	["spans", [CALL]],
]);

/**
 * @typedef {object} Band
 * @property {typeof BANDS[number][0]} kind
 * @property {readonly number[]} tracks
 * @property {number} row of the spans that it has; otherwise 0
 * @property {number} top within its lane
 */

export class Lane {
	/** @type {Band[]} */
	bands = [];
	/** Its slow spans. @type {{span: SlowSpan, band: Band}[]} */
	slowest = [];
	top = 0;
	height = 0;
	/** The time for which it wanted a CPU, by which --states sorts too. */
	demand = 0;
	events = 0;

	/** @param {number} thread @param {number} cell its first */
	constructor(thread, cell) {
		this.thread = thread;
		/** Where the cells of each track start, and then where the last ends. */
		this.starts = new Array(TRACKS + 1).fill(cell);
	}

	/** @param {number} track @param {(cell: number) => void} visit */
	each(track, visit) {
		for (let cell = this.starts[track]; cell < this.starts[track + 1]; cell++)
			visit(cell);
	}

	/** @param {number} track */
	has(track) {
		return this.starts[track] < this.starts[track + 1];
	}
}

export class Lanes {
	/** The busiest first. @type {Lane[]} */
	list = [];
	/** @type {Map<number, Lane>} */
	byThread = new Map();
	height = 0;

	/** @param {Tree} tree @param {TimelineData} timeline */
	constructor(tree, timeline) {
		this.tree = tree;
		this.timeline = timeline;
		this.cells = new Cells(timeline);
		/** By cell. */
		this.rows = new Uint8Array(this.cells.size);
		/** The events of the tree that are drawn as bars. @type {Set<number>} */
		this.barEvents = new Set();
		for (let cell = 0; cell < this.cells.size;)
			cell = this.#addLane(cell);
		this.list.sort((a, b) => b.demand - a.demand || b.events - a.events);
		for (const lane of this.list) {
			this.#addBands(lane);
			lane.top = this.height;
			this.height += lane.height;
		}
		for (const span of timeline.slowest)
			this.#addSlowSpan(span);
	}

	/** @param {number} cell the first of a thread @returns {number} the first of the next */
	#addLane(cell) {
		const { cells } = this, lane = new Lane(cells.thread(cell), cell);

		for (let track = 0; track < TRACKS; track++) {
			for (; cells.thread(cell) === lane.thread && cells.track(cell) === track; cell++) {
				if (track === RUNNING || track === RUNNABLE)
					lane.demand += cells.duration(cell);
				else
					lane.events += cells.count(cell);
				if (track === EVENT)
					this.barEvents.add(this.event(cell));
			}
			lane.starts[track + 1] = cell;
		}
		this.list.push(lane);
		this.byThread.set(lane.thread, lane);
		return cell;
	}

	/** Puts spans that overlap in different rows. Merged ones keep no other out of theirs.
	 * @param {Lane} lane @param {number} track @returns {number} how many rows it took */
	#stack(lane, track) {
		const { cells } = this, ends = [-Infinity];

		lane.each(track, (cell) => {
			const free = ends.findIndex((end) => end <= cells.start(cell));
			const row = free < 0 ? Math.min(ends.length, MOST_ROWS - 1) : free;

			this.rows[cell] = row;
			ends[row] ??= -Infinity;
			if (cells.isExact(cell))
				ends[row] = Math.max(ends[row], cells.end(cell));
		});
		return ends.length;
	}

	/** @param {Lane} lane */
	#addBands(lane) {
		let top = PADDING;

		for (const [kind, tracks] of BANDS) {
			if (!tracks.some((track) => lane.has(track)))
				continue;

			const rows = kind === "spans" ? this.#stack(lane, tracks[0]) : 1;

			for (let row = 0; row < rows; row++, top += BAND + 1)
				lane.bands.push({ kind, tracks, row, top });
		}
		lane.height = Math.max(LOWEST_LANE, top + PADDING);
	}

	/** It goes in the band of the tightest cell that holds it. @param {SlowSpan} span */
	#addSlowSpan(span) {
		const { cells } = this, lane = this.byThread.get(span.thread);
		const bands = lane?.bands.filter(({ kind }) => kind === "spans") ?? [];
		let best = bands[0], least = Infinity;

		if (!lane || !best)
			return;
		for (const band of bands)
			this.eachInBand(lane, band, [span.time, span.time], (cell) => {
				const slack = Math.abs(cells.end(cell) - cells.start(cell) - span.duration);

				if (slack < least && this.name(cell) === span.name)
					[best, least] = [band, slack];
			});
		lane.slowest.push({ span, band: best });
	}

	/** The cells of a band that may have events between two times.
	 * @param {Lane} lane @param {Band} band @param {Range} times
	 * @param {(cell: number) => void} visit */
	eachInBand(lane, band, [from, to], visit) {
		const { cells, rows } = this;

		for (const track of band.tracks)
			for (let cell = lane.starts[track]; cell < lane.starts[track + 1]; cell++) {
				const start = cells.start(cell);

				if (start > to + cells.width)
					break;
				if (start <= to && rows[cell] === band.row && cells.end(cell) >= from)
					visit(cell);
			}
	}

	/** @param {number} y from the top of the first lane @returns {Lane|undefined} */
	at(y) {
		return this.list.find((lane) => y >= lane.top && y < lane.top + lane.height);
	}

	/** @param {number} cell of a track up to WAIT @returns {number} where its stack ends */
	node(cell) {
		return this.tree.data.sums[5 * this.cells.item(cell)];
	}

	/** @param {number} cell of a track up to WAIT @returns {number} the root of its node */
	event(cell) {
		const node = this.node(cell), { events } = this.tree;
		let place = events.length - 1;

		while (events[place] > node)
			place--;
		return events[place];
	}

	/** Its innermost function, its syscall, the cause of its state or the name of its span.
	 * @param {number} cell */
	name(cell) {
		const track = this.cells.track(cell);

		if (track > WAIT)
			return this.timeline.labels[this.cells.item(cell)];
		return this.tree.nodeName(track === CALL ? this.event(cell) : this.node(cell));
	}

	/** What --states --time gives.
	 * @param {Lane} lane @param {number} state @param {Range} range on the edges of buckets */
	timeInState(lane, state, range) {
		const { cells } = this;
		let time = 0;

		lane.each(state, (cell) => {
			time += cells.overlaps(cell, range) ? cells.timeWithin(cell, range) : 0;
		});
		return time;
	}

	/** @param {Lane} lane @param {number} event @param {Range} range on the edges of buckets */
	weightOfEvent(lane, event, range) {
		const { cells } = this;
		let weight = 0;

		for (let cell = lane.starts[EVENT]; cell < lane.starts[WAIT + 1]; cell++)
			if (cells.overlaps(cell, range) && this.event(cell) === event)
				weight += cells.weightWithin(cell, range);
		return weight;
	}
}
