// The canvas of the lanes, which stays put over a sheet that scrolls, and the marks that lie on it.
import { create } from "kt/dom.js";
import { onSchemeChange } from "kt/palette.js";
import { AXIS, Painter } from "kt/timeline/paint.js";

/** @import { Range } from "kt/state.js" */
/** @import { Lane } from "kt/timeline/lanes.js" */
/** @import { View } from "kt/timeline/view.js" */

const WIDEST_LABELS = 210, MARGIN = 12; // pixels

export class Board {
	canvas = create("canvas", {
		id: "lanes",
		tabIndex: 0,
		role: "application",
		ariaLabel: "Timeline. The arrow keys move, and with Shift choose a range. Plus and minus " +
			"zoom. Enter shows a slow span, or else chooses the thread.",
	});
	/** The marks are elements, so that moving one draws nothing again. */
	#range = create("div", { id: "lanes-range", hidden: true });
	#span = create("div", { id: "lanes-span", hidden: true });
	#cursor = create("div", { id: "lanes-cursor", hidden: true });
	#stage = create("div", { id: "lanes-stage" },
		this.canvas, this.#span, this.#range, this.#cursor);
	#sheet = create("div", {}, this.#stage);
	scroller = create("div", { id: "lanes-scroller", tabIndex: -1 }, this.#sheet);
	#view;
	#height = 0;
	#waiting = false;

	/** @param {View} view */
	constructor(view) {
		this.#view = view;
		this.#sheet.style.height = `${AXIS + view.lanes.height}px`;
		this.scroller.addEventListener("scroll", () => this.drawSoon());
		new ResizeObserver(() => this.resize()).observe(this.scroller);
		onSchemeChange(() => this.drawSoon());
	}

	resize() {
		const { canvas, scroller: { clientWidth: width, clientHeight } } = this;
		const { axis } = this.#view;

		if (!width)
			return;
		this.#height = Math.min(clientHeight, AXIS + this.#view.lanes.height);
		axis.left = Math.min(WIDEST_LABELS, Math.floor(width * 0.3));
		axis.pixels = Math.max(1, width - axis.left - MARGIN);
		canvas.style.height = `${this.#height}px`;
		canvas.width = Math.round(width * devicePixelRatio);
		canvas.height = Math.round(this.#height * devicePixelRatio);
		this.#draw();
	}

	drawSoon() {
		if (!this.#waiting)
			requestAnimationFrame(() => this.#draw());
		this.#waiting = true;
	}

	#draw() {
		const { span, store } = this.#view;

		this.#waiting = false;
		new Painter(this.#view, this.canvas, this.scroller.scrollTop).paint(this.#height);
		this.showRange(store.state.range);
		this.#cover(this.#span, span ? [span.time, span.time + span.duration] : null);
	}

	/** @param {HTMLElement} mark @param {Range|null} range */
	#cover(mark, range) {
		const { axis } = this.#view;
		const from = Math.max(range?.[0] ?? Infinity, axis.from);
		const to = Math.min(range?.[1] ?? -Infinity, axis.to);

		mark.hidden = from > to;
		mark.style.left = `${axis.x(from)}px`;
		mark.style.width = `${axis.x(to) - axis.x(from)}px`;
	}

	/** @param {Range|null} range */
	showRange(range) {
		this.#cover(this.#range, range);
	}

	/** @param {Lane} lane @param {number} time
	 * @returns {[number, number]} its place in the window */
	showCursor(lane, time) {
		const { left, top } = this.canvas.getBoundingClientRect();
		const y = AXIS + lane.top - this.scroller.scrollTop, x = this.#view.axis.x(time);

		this.#cover(this.#cursor, [time, time]);
		this.#cursor.style.top = `${y}px`;
		this.#cursor.style.height = `${lane.height}px`;
		return [left + x, top + y];
	}

	/** Scrolls no further than it must. @param {Lane} lane */
	reveal(lane) {
		const { scroller } = this, lowest = AXIS + lane.top + lane.height - scroller.clientHeight;

		scroller.scrollTop = Math.min(lane.top, Math.max(scroller.scrollTop, lowest));
	}

	/** @param {MouseEvent} event */
	locate({ clientX, clientY }) {
		const { left, top } = this.canvas.getBoundingClientRect(), { axis, lanes } = this.#view;
		const x = clientX - left, onAxis = clientY - top < AXIS;
		const y = clientY - top - AXIS + this.scroller.scrollTop;
		const lane = onAxis ? undefined : lanes.at(y);
		const band = lane?.bands.filter((other, at) => !at || lane.top + other.top <= y).pop();

		return { time: axis.time(x), onAxis, onLabel: x < axis.left, lane, band };
	}
}
