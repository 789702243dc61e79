// The timeline by keys: a cursor at one moment of one lane.
import { describePlace, formatMoment } from "kt/timeline/words.js";
import { hideTooltip, showTooltip } from "kt/tooltip.js";

/** @import { Board } from "kt/timeline/board.js" */
/** @import { View } from "kt/timeline/view.js" */

/** Presses of an arrow key that cross the time in sight. */
const STEPS = 50;
const PAGE = 10; // lanes

/** @param {View} view @param {Board} board @param {HTMLElement} status for screen readers */
export function listenToKeys(view, board, status) {
	const { axis, lanes: { list }, store } = view;
	let place = 0, time = axis.from;
	/** Where Shift was first held. @type {number|null} */
	let anchor = null;

	const stride = () => Math.max(axis.bucket, (axis.to - axis.from) / STEPS);
	/** In pixels. No moment is out of the cursor's reach. */
	const reach = () => axis.pixels / STEPS / 2;

	function show() {
		const lane = list[place], title = `${view.threadName(lane)} at ${formatMoment(time)}`;
		const lines = lane.bands.flatMap((band) =>
			describePlace(view, lane, band, time, reach()).slice(0, 2));

		if (view.spansNear(lane, time, reach()).length)
			lines.push("Enter shows the critical path");
		board.reveal(lane);
		showTooltip(title, lines.join("\n"), ...board.showCursor(lane, time));
		status.textContent = [title, ...lines].join(". ");
	}

	/** One press of Back undoes a whole range. @param {number} to @param {KeyboardEvent} event */
	function move(to, { shiftKey }) {
		const extending = anchor !== null && store.state.range !== null;

		if (!extending)
			anchor = time;
		time = Math.min(Math.max(to, axis.whole[0]), axis.whole[1]);
		axis.pan(Math.min(0, time - axis.from) + Math.max(0, time - axis.to));
		if (shiftKey)
			store.set({ range: axis.rangeBetween(anchor ?? time, time) }, { replace: extending });
		else
			anchor = null;
	}

	/** @param {number} lanes */
	function step(lanes) {
		place = Math.min(Math.max(place + lanes, 0), list.length - 1);
	}

	/** Takes the slow spans at the cursor in turn. */
	function choose() {
		const near = view.spansNear(list[place], time, reach()).map(({ span }) => span);

		if (near.length)
			view.chooseSpan(near[(near.findIndex((span) => span === view.span) + 1) % near.length]);
		else
			view.toggleThread(list[place]);
	}

	/** @type {Record<string, ((event: KeyboardEvent) => void)|undefined>} */
	const actions = {
		"ArrowLeft": (event) => move(time - stride(), event),
		"ArrowRight": (event) => move(time + stride(), event),
		"Home": (event) => move(-Infinity, event),
		"End": (event) => move(Infinity, event),
		"ArrowUp": () => step(-1),
		"ArrowDown": () => step(1),
		"PageUp": () => step(-PAGE),
		"PageDown": () => step(PAGE),
		"+": () => axis.zoom(2, time),
		"=": () => axis.zoom(2, time),
		"-": () => axis.zoom(1 / 2, time),
		"Enter": choose,
		" ": () => view.toggleThread(list[place]),
	};

	/** The buttons and the pointer may have moved the axis from under the cursor. */
	function keepInSight() {
		time = Math.min(Math.max(time, axis.from), axis.to);
	}

	board.canvas.onfocus = () => {
		keepInSight();
		if (board.canvas.matches(":focus-visible"))
			show();
	};
	board.canvas.onkeydown = (event) => {
		const action = actions[event.key];

		if (event.key === "Escape")
			hideTooltip();
		if (!action || event.altKey || event.ctrlKey || event.metaKey)
			return;
		event.preventDefault();
		keepInSight();
		action(event);
		show();
	};
}
