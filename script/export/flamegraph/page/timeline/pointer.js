// The timeline by mouse and by touch.
import { describeLane, describePlace, describeSpan, formatMoment } from "kt/timeline/words.js";
import { formatTime } from "kt/format.js";
import { hideTooltip, showTooltip } from "kt/tooltip.js";

/** @import { Board } from "kt/timeline/board.js" */
/** @import { View } from "kt/timeline/view.js" */

const MOUSE_REACH = 2, FINGER_REACH = 10; // pixels

/** A press that moves less than this many reaches is a click. */
const LEAST_DRAG = 1.5;

/** @param {PointerEvent} event */
const reachOf = (event) => event.pointerType === "touch" ? FINGER_REACH : MOUSE_REACH;

/** @param {View} view @param {Board} board */
export function listenToPointer(view, board) {
	const { axis, store } = view, { canvas } = board;
	/** @type {{x: number, time: number, pans: boolean, dragged: boolean}|null} */
	let press = null;

	/** A finger need only be in the lane. @param {PointerEvent} event */
	function spanAt(event) {
		const { lane, band, time, onLabel } = board.locate(event);
		const near = lane && !onLabel ? view.spansNear(lane, time, reachOf(event)) : [];
		const inBand = near.filter((slow) => slow.band === band);
		const under = inBand.find(({ span }) =>
			span.time <= time && time <= span.time + span.duration);

		return (under ?? inBand[0] ?? (event.pointerType === "touch" ? near[0] : undefined))?.span;
	}

	/** @param {PointerEvent} event */
	function describe(event) {
		const { lane, band, time, onLabel, onAxis } = board.locate(event), span = spanAt(event);
		let lines = [];

		canvas.style.cursor = onAxis && axis.isZoomed ? "grab" : "";
		if (span || (lane && onLabel))
			canvas.style.cursor = "pointer";
		if (!lane) {
			hideTooltip();
			return;
		}
		if (span)
			lines = [describeSpan(span), "Click for its critical path"];
		else if (onLabel || !band)
			lines = describeLane(view, lane);
		else
			lines = describePlace(view, lane, band, time, reachOf(event));
		showTooltip(view.threadName(lane) + (onLabel ? "" : ` at ${formatMoment(time)}`),
			lines.join("\n"), event.clientX, event.clientY);
	}

	/** @param {PointerEvent} event */
	function click(event) {
		const { lane, onLabel } = board.locate(event), span = spanAt(event);

		if (span) {
			view.chooseSpan(span);
			hideTooltip();
			return;
		}
		if (lane && onLabel)
			view.toggleThread(lane);
		describe(event);
	}

	function cancel() {
		press = null;
		board.showRange(store.state.range);
		hideTooltip();
	}

	canvas.onpointerdown = (event) => {
		const { time, onAxis } = board.locate(event);

		if (event.button || !event.isPrimary)
			return;
		press = { x: event.clientX, time, pans: onAxis && axis.isZoomed, dragged: false };
		canvas.setPointerCapture(event.pointerId);
	};
	canvas.onpointermove = (event) => {
		const { time } = board.locate(event);

		if (!press) {
			describe(event);
			return;
		}
		press.dragged ||= Math.abs(event.clientX - press.x) > LEAST_DRAG * reachOf(event);
		if (press.dragged && press.pans) {
			axis.pan(press.time - time);
		} else if (press.dragged) {
			const [from, to] = axis.rangeBetween(press.time, time);

			board.showRange([from, to]);
			showTooltip(formatTime(to - from), `${formatMoment(from)} to ${formatMoment(to)}`,
				event.clientX, event.clientY);
		}
	};
	canvas.onpointerup = (event) => {
		const ended = press;

		cancel();
		if (ended && !ended.dragged)
			click(event);
		else if (ended && !ended.pans)
			store.set({ range: axis.rangeBetween(ended.time, board.locate(event).time) });
	};
	canvas.onpointercancel = cancel;
	// A finger leaves as it lifts, and its figures must stay.
	canvas.onpointerleave = (event) => event.pointerType === "touch" || hideTooltip();
	canvas.addEventListener("blur", hideTooltip);
	canvas.addEventListener("wheel", (event) => {
		const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
		const steps = Math.min(1, Math.max(-1, event.deltaY / 100));

		if (event.ctrlKey)
			axis.zoom(2 ** -steps, board.locate(event).time);
		else if (axis.isZoomed && Math.abs(sideways) >= Math.abs(event.deltaY))
			axis.pan(sideways * axis.grain);
		else
			return;
		event.preventDefault();
		hideTooltip();
	}, { passive: false });
}
