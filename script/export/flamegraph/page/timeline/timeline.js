// Puts the timeline together.
import { create } from "kt/dom.js";
import { changed } from "kt/state.js";
import { Axis } from "kt/timeline/axis.js";
import { Board } from "kt/timeline/board.js";
import { BLOCKED, CALL, EVENT, RUNNABLE, RUNNING, SPAN, SYSCALL } from "kt/timeline/cells.js";
import { listenToKeys } from "kt/timeline/keyboard.js";
import { Lanes } from "kt/timeline/lanes.js";
import { MOST_ARROWS } from "kt/timeline/paint.js";
import { listenToPointer } from "kt/timeline/pointer.js";
import { formatTimeOption, snapOutward } from "kt/timeline/range.js";
import { describeSlowest, makeSpanList, makeSpanPanel } from "kt/timeline/spans.js";
import { View } from "kt/timeline/view.js";
import { describeThinning } from "kt/timeline/words.js";

/** @import { TimelineData } from "kt/data.js" */
/** @import { Store } from "kt/state.js" */
/** @import { Tree } from "kt/tree.js" */

/** A chosen span that is narrower than this many pixels is zoomed to. */
const NARROWEST_CHOSEN = 3;

/** An address may be typed, or be from a page with other buckets. It must say what is summed.
 * @param {Store} store @param {TimelineData|undefined} timeline */
function keepRangeExact(store, timeline) {
	// Not at once, since the other listeners have yet to hear of the change that led here.
	store.subscribe(() => queueMicrotask(() => {
		const { range } = store.state;

		store.set({ range: range && timeline ? snapOutward(range, timeline.width) : null },
			{ replace: true });
	}));
}

/** @param {View} view */
function makeLegend(view) {
	const { lanes, tree, store } = view, legend = create("span", { id: "lanes-legend" });
	/** @param {number[]} tracks */
	const has = (...tracks) =>
		lanes.list.some((lane) => tracks.some((track) => lane.has(track)));

	store.subscribe(() => legend.replaceChildren(...[
		has(EVENT) && ["event", tree.nodeName(view.barEvent)],
		has(RUNNING) && ["running", "running"],
		has(RUNNABLE) && ["runnable", "runnable"],
		has(BLOCKED) && ["blocked", "blocked"],
		has(RUNNING) && ["wake-up", "wake-up", `An arrow, if at most ${MOST_ARROWS} are in sight`],
		has(SYSCALL) && ["syscall", "syscall"],
		has(SPAN, CALL) && ["span", "span"],
		lanes.timeline.slowest.length > 0 && ["slow", "slow span"],
	].filter((entry) => entry !== false).map(([className, word, title = ""]) =>
		create("span", { title }, create("i", { className }), word))));
	return legend;
}

/** @param {View} view */
function makeZoomButtons(view) {
	const { axis, store } = view;
	/** @type {[string, string, string, () => void][]} */
	const buttons = [
		["zoom-out", "−", "Zoom out (-)", () => axis.zoom(1 / 2)],
		["zoom-in", "+", "Zoom in (+, or Ctrl and the wheel)", () => axis.zoom(2)],
		["zoom-range", "Range", "Zoom to the range", () => axis.fit(view.range, 0.1)],
		["zoom-all", "All", "Show all of the time", () => axis.fit(axis.whole, 0)],
	];
	const made = buttons.map(([id, text, title, onclick]) =>
		create("button", { id, title, ariaLabel: title, onclick }, text));

	store.subscribe((state) => made[2].toggleAttribute("disabled", !state.range));
	return create("div", { className: "group" }, ...made);
}

/** @param {View} view @param {HTMLElement} host */
function makeToolbar(view, host) {
	const toggle = create("button", { id: "lanes-toggle", ariaExpanded: "true" }, "Timeline");
	const option = create("code", { id: "time-option", title: "The same range for kt-report" });

	toggle.onclick = () => {
		toggle.ariaExpanded = String(!host.classList.toggle("folded"));
	};
	view.store.subscribe(({ range }) => {
		option.textContent = range ? formatTimeOption(view.range) : "";
	});
	return create("div", { id: "lanes-toolbar" }, toggle, makeZoomButtons(view), makeSpanList(view),
		option, makeLegend(view));
}

/** Brings what has just been chosen into sight. @param {View} view @param {Board} board */
function follow(view, board) {
	const { axis, lanes, store, tree } = view;

	store.subscribe((state, before) => {
		const span = changed(state, before, "span") ? view.span : undefined;
		const lane = lanes.byThread.get(span?.thread ?? tree.chosenThread(state));
		const end = span ? span.time + span.duration : 0;

		if (lane && (span || changed(state, before, "thread")))
			board.reveal(lane);
		if (span && (span.duration < NARROWEST_CHOSEN * axis.grain || end < axis.from ||
			span.time > axis.to))
			axis.fit([span.time, end], 2);
		if (changed(state, before, "event", "thread", "range", "span"))
			board.drawSoon();
	});
}

/** @param {HTMLElement} host @param {Store} store @param {Tree} tree */
export function mountTimeline(host, store, tree) {
	const { timeline } = tree.data;

	keepRangeExact(store, timeline);
	if (!timeline)
		return;

	const lanes = new Lanes(tree, timeline), axis = new Axis(timeline, () => board.drawSoon());
	const view = new View(lanes, axis, store), board = new Board(view);
	const status = create("div", { id: "lanes-status", role: "status" });

	host.append(makeToolbar(view, host),
		create("div", { id: "lanes-body" }, board.scroller, makeSpanPanel(view, board.canvas)),
		create("p", { id: "thinning" }, `${describeThinning(lanes)} ${describeSlowest(timeline)}`),
		status);
	host.hidden = false;
	board.resize();
	listenToPointer(view, board);
	listenToKeys(view, board, status);
	follow(view, board);
}
