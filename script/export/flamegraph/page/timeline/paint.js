// Draws the axis and the lanes that are in sight. timeline.css has the colours.
import { BLOCKED } from "kt/timeline/cells.js";
import { BAND, STATES } from "kt/timeline/lanes.js";

/** @import { Band, Lane } from "kt/timeline/lanes.js" */
/** @import { View } from "kt/timeline/view.js" */

export const AXIS = 18; // pixels
const NARROWEST_BOX = 3, NARROWEST_NAMED = 30, LOWEST_BAR = 3, LINE = 13;
const SMALL_FONT = "10px system-ui, sans-serif", FONT = "12px system-ui, sans-serif";

/** With more wake-ups in sight than this, they get no arrows. */
export const MOST_ARROWS = 150;

/** Makes one picture. */
export class Painter {
	#view;
	#pen;
	#style;
	#scrollTop;
	/** @type {{lane: Lane, cell: number}[]} */
	#wakeUps = [];

	/** @param {View} view @param {HTMLCanvasElement} canvas @param {number} scrollTop */
	constructor(view, canvas, scrollTop) {
		this.#view = view;
		this.#pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
		this.#style = getComputedStyle(canvas);
		this.#scrollTop = scrollTop;
	}

	/** @param {string} colour a custom property, without its dashes */
	#use(colour) {
		this.#pen.fillStyle = this.#pen.strokeStyle = this.#style.getPropertyValue(`--${colour}`);
	}

	/** @param {Lane} lane @param {Band} [band] */
	#top(lane, band) {
		return AXIS + lane.top - this.#scrollTop + (band?.top ?? 0);
	}

	/** Cuts the text to the room. @param {string} text @param {number} x @param {number} y
	 * @param {number} room */
	#write(text, x, y, room) {
		const shown = text.slice(0, 200), { width } = this.#pen.measureText(shown);
		const fits = Math.max(0, Math.floor(shown.length * room / width) - 1);

		this.#pen.fillText(width > room ? `${shown.slice(0, fits)}…` : shown, x, y, room);
	}

	/** Shares an amount out among the pixels that a cell covers.
	 * @param {Float64Array} sums @param {number} cell @param {number} amount */
	#spread(sums, cell, amount) {
		const { axis: { from, grain }, lanes: { cells } } = this.#view;
		const left = (cells.start(cell) - from) / grain, right = (cells.end(cell) - from) / grain;

		if (left === right)
			sums[Math.min(Math.floor(left), sums.length - 1)] += amount;
		else
			for (let x = Math.max(0, Math.floor(left)); x < right && x < sums.length; x++)
				sums[x] += amount * (Math.min(right, x + 1) - Math.max(left, x)) / (right - left);
	}

	/** @param {Lane} lane @param {Band} band @param {(cell: number) => void} visit */
	#eachInSight(lane, band, visit) {
		const { axis, lanes } = this.#view;

		lanes.eachInBand(lane, band, [axis.from, axis.to], visit);
	}

	/** A full bar is all of the time, or for other weights the most that the lane has in sight.
	 * @param {Lane} lane @param {Band} band */
	#events(lane, band) {
		const { axis, lanes, barEvent } = this.#view, sums = new Float64Array(axis.pixels);
		const bottom = this.#top(lane, band) + BAND;

		this.#eachInSight(lane, band, (cell) => {
			if (lanes.event(cell) === barEvent)
				this.#spread(sums, cell, lanes.cells.weight(cell));
		});

		const full = this.#view.isTimed(barEvent) ? axis.grain : Math.max(...sums);

		this.#use("event");
		sums.forEach((sum, x) => {
			const height = Math.max(LOWEST_BAR, BAND * Math.min(1, sum / full));

			if (sum)
				this.#pen.fillRect(axis.left + x, bottom - height, 1, height);
		});
	}

	/** Each pixel's height is divided among the states by their time.
	 * @param {Lane} lane @param {Band} band */
	#states(lane, band) {
		const { axis, lanes: { cells } } = this.#view, top = this.#top(lane, band);
		const times = STATES.map(() => new Float64Array(axis.pixels));
		const filled = new Float64Array(axis.pixels), woken = new Uint8Array(axis.pixels + 1);

		this.#eachInSight(lane, band, (cell) => {
			this.#spread(times[STATES.indexOf(cells.track(cell))], cell, cells.duration(cell));
			if (cells.track(cell) !== BLOCKED || !cells.detail(cell) || cells.end(cell) > axis.to)
				return;
			woken[Math.floor(axis.x(cells.end(cell)) - axis.left)] = 1;
			if (this.#wakeUps.length <= MOST_ARROWS)
				this.#wakeUps.push({ lane, cell });
		});
		["running", "runnable", "blocked"].forEach((colour, state) => {
			this.#use(colour);
			times[state].forEach((time, x) => {
				const whole = Math.max(axis.grain, times[0][x] + times[1][x] + times[2][x]);
				const height = BAND * time / whole;

				filled[x] += height;
				if (time)
					this.#pen.fillRect(axis.left + x, top + BAND - filled[x], 1, height);
			});
		});
		this.#use("wake-up");
		woken.forEach((any, x) => any && this.#pen.fillRect(axis.left + x - 1, top, 2, 3));
		this.#eachInSight(lane, band, (cell) => {
			if (cells.isExact(cell) && cells.duration(cell) > NARROWEST_NAMED * axis.grain)
				this.#name(this.#view.lanes.name(cell), cells.start(cell), cells.end(cell), top);
		});
	}

	/** @param {number} from @param {number} to @returns {[left: number, width: number]} in sight */
	#extent(from, to) {
		const { axis } = this.#view, left = axis.x(Math.max(from, axis.from));

		return [left, axis.x(Math.min(to, axis.to)) - left];
	}

	/** @param {string} name @param {number} from @param {number} to @param {number} top */
	#name(name, from, to, top) {
		const [left, width] = this.#extent(from, to);

		if (width < NARROWEST_NAMED)
			return;
		this.#use("ink");
		this.#write(name, left + 3, top + BAND - 2, width - 6);
	}

	/** @param {string} colour @param {string} name @param {number} from @param {number} to
	 * @param {number} top */
	#box(colour, name, from, to, top) {
		const [left, width] = this.#extent(from, to);

		this.#use(colour);
		this.#pen.fillRect(left, top, Math.max(width - 1, NARROWEST_BOX - 1), BAND);
		this.#name(name, from, to, top);
	}

	/** A wide one is a box. The rest are bars, as high as their share of the time.
	 * @param {Lane} lane @param {Band} band @param {string} colour */
	#intervals(lane, band, colour) {
		const { axis, lanes } = this.#view, { cells } = lanes, top = this.#top(lane, band);
		const times = new Float64Array(axis.pixels);

		this.#eachInSight(lane, band, (cell) => {
			if (cells.isExact(cell) && cells.duration(cell) >= NARROWEST_BOX * axis.grain)
				this.#box(colour, lanes.name(cell), cells.start(cell), cells.end(cell), top);
			else
				this.#spread(times, cell, cells.duration(cell) || 1);
		});
		this.#use(`${colour}-bar`);
		times.forEach((time, x) => {
			const height = Math.max(LOWEST_BAR, BAND * Math.min(1, time / axis.grain));

			if (time)
				this.#pen.fillRect(axis.left + x, top + BAND - height, 1, height);
		});
	}

	/** @param {Lane} lane */
	#slowSpans(lane) {
		const { axis, span: chosen } = this.#view;

		for (const { span, band } of lane.slowest) {
			const end = span.time + span.duration, top = this.#top(lane, band);
			const [left, width] = this.#extent(span.time, end);

			if (end < axis.from || span.time > axis.to)
				continue;
			this.#box("slow", span.name, span.time, end, top);
			this.#use("ink");
			if (span === chosen)
				this.#pen.strokeRect(left - 0.5, top - 0.5,
					Math.max(width, NARROWEST_BOX), BAND + 1);
		}
	}

	/** @param {Lane} lane */
	#label(lane) {
		const view = this.#view, pen = this.#pen, { left } = view.axis, top = this.#top(lane);
		const name = view.threadName(lane), twoLines = lane.height >= 2 * LINE + 4;
		const figure = view.formatWeight(lane, view.tree.chosenEvent(view.store.state));

		this.#use(name === view.store.state.thread ? "chosen" : "page");
		pen.fillRect(0, top, left - 1, lane.height - 1);
		pen.font = SMALL_FONT;
		this.#use("faint");

		const width = pen.measureText(figure).width;

		pen.fillText(figure, twoLines ? 12 : left - 6 - width, top + (twoLines ? 2 * LINE : 15));
		pen.font = FONT;
		this.#use("ink");
		this.#write(name, 12, top + (twoLines ? LINE + 1 : 15),
			left - 18 - (twoLines ? 0 : width + 4));
	}

	/** @param {Lane} lane */
	#lane(lane) {
		const { left, pixels } = this.#view.axis;

		this.#pen.font = SMALL_FONT;
		for (const band of lane.bands) {
			if (band.kind === "events")
				this.#events(lane, band);
			else if (band.kind === "states")
				this.#states(lane, band);
			else
				this.#intervals(lane, band, band.kind === "spans" ? "span" : "syscall");
		}
		this.#slowSpans(lane);
		this.#label(lane);
		this.#use("line");
		this.#pen.fillRect(0, this.#top(lane) + lane.height - 1, left + pixels, 1);
	}

	/** From the waker's states to those of the thread that it woke.
	 * @param {Lane} lane @param {number} cell */
	#arrow(lane, cell) {
		const { axis, lanes: { cells, byThread } } = this.#view, pen = this.#pen;
		const waker = byThread.get(cells.detail(cell) - 1);

		if (!waker || !cells.isExact(cell))
			return;

		const [from, to] = [waker, lane].map((end) =>
			this.#top(end, end.bands.find(({ kind }) => kind === "states")) + BAND / 2);
		const x = Math.floor(axis.x(cells.end(cell))) + 0.5, back = from < to ? -5 : 5;

		pen.globalAlpha = 0.55;
		pen.fillRect(x - 0.5, Math.min(from, to), 1, Math.abs(to - from));
		pen.globalAlpha = 1;
		pen.fillRect(x - 1.5, from - 1.5, 3, 3);
		pen.fill(new Path2D(`M${x} ${to} l-3 ${back} h6 z`));
	}

	#axis() {
		const { axis } = this.#view, pen = this.#pen, width = axis.left + axis.pixels;

		this.#use("page");
		pen.fillRect(0, 0, width, AXIS);
		this.#use("line");
		pen.fillRect(0, AXIS - 1, width, 1);
		pen.font = SMALL_FONT;
		this.#use("faint");
		for (const [x, label] of axis.ticks()) {
			pen.fillRect(Math.floor(x), 4, 1, AXIS - 5);
			if (x + 4 + pen.measureText(label).width <= width)
				pen.fillText(label, x + 4, AXIS - 5);
		}
	}

	/** @param {number} height of the canvas */
	paint(height) {
		const { axis, lanes } = this.#view, pen = this.#pen;

		pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		pen.clearRect(0, 0, pen.canvas.width / devicePixelRatio + 1, height);
		for (const lane of lanes.list)
			if (this.#top(lane) < height && this.#top(lane) + lane.height > AXIS)
				this.#lane(lane);
		this.#use("wake-up");
		if (this.#wakeUps.length <= MOST_ARROWS)
			this.#wakeUps.forEach(({ lane, cell }) => this.#arrow(lane, cell));
		this.#axis();
		this.#use("line");
		pen.fillRect(axis.left - 1, 0, 1, height);
	}
}
