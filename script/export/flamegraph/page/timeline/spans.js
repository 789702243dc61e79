// The list of slow spans, and the critical path of the chosen one. Its lines are kt-report's.
import { create } from "kt/dom.js";
import { formatCount, formatNumber, formatShare, formatTime } from "kt/format.js";
import { snapOutward } from "kt/timeline/range.js";
import { spanKey } from "kt/timeline/view.js";
import { STATE_NAMES, describeSpan, formatMoment } from "kt/timeline/words.js";

/** @import { PathLine, SlowSpan, TimelineData } from "kt/data.js" */
/** @import { View } from "kt/timeline/view.js" */

const DEEPEST_INDENT = 12;

/** @param {TimelineData} timeline */
export function describeSlowest({ readOnce, spanCount, spansUnmatched, spansLost, slowest }) {
	const sentences = [];

	if (readOnce)
		sentences.push("Calls have no critical paths here: from a pipe those need --span, " +
			"and --max-events leaves them out.");
	if (slowest.length < spanCount)
		sentences.push(`Of ${formatCount(spanCount, "span")}, ${slowest.length} are listed ` +
			"with a path: the slowest of each name.");
	if (spansUnmatched || spansLost)
		sentences.push(`Spans left out: ${formatNumber(spansUnmatched)} unmatched, ` +
			`${formatNumber(spansLost)} lost.`);
	return sentences.join(" ");
}

/** It offers the slow spans of the range and the thread. @param {View} view */
export function makeSpanList(view) {
	const { store, tree, lanes: { timeline: { slowest } } } = view;
	const list = create("select",
		{ id: "slowest", ariaLabel: "Slow spans", hidden: !slowest.length });

	list.onchange = () => store.set({ span: list.value });
	store.subscribe((state) => {
		const [from, to] = view.range, chosen = view.span;
		const offered = slowest.filter((span) => span === chosen ||
			(span.time <= to && span.time + span.duration >= from &&
			(!state.thread || tree.data.threads[span.thread] === state.thread)));

		list.replaceChildren(new Option(formatCount(offered.length, "slow span"), ""),
			...offered.map((span) => new Option(
				`${formatTime(span.duration)} at ${formatMoment(span.time)}: ${span.name}`,
				spanKey(span), false, span === chosen)));
	});
	return list;
}

/** @param {PathLine} line @param {number} whole */
function makeRow({ depth, duration, state, thread, text }, whole) {
	const step = create("td", { className: "step" }, create("i", { className: state }), text);
	const share = create("td", { className: "figure" }, formatShare(duration, whole, 2));

	step.style.setProperty("--depth", String(Math.min(depth, DEEPEST_INDENT)));
	share.style.setProperty("--share", formatShare(duration, whole));
	return create("tr", {}, create("td", {}, formatTime(duration)), share,
		create("td", { className: "thread" }, thread), step);
}

/** @param {SlowSpan} span */
function makePath({ path, duration }) {
	if (!path)
		return create("p", {}, "The slow spans cover too many events for this one's path to be " +
			"in the page. Export a part with --time, or use kt-report --span.");

	const headings = [["Time", ""], ["Share", ""], ["Thread", "thread"], ["Critical path", "step"]]
		.map(([title, className]) => create("th", { className }, title));

	return create("table", {}, create("thead", {}, create("tr", {}, ...headings)),
		create("tbody", {}, ...path.map((line) => makeRow(line, duration))));
}

/** @param {SlowSpan} span */
function describeStates({ states }) {
	if (states && !states.length)
		return "The trace was recorded without --sched, so the path follows no waits.";
	return (states ?? []).flatMap((time, state) => time || STATE_NAMES[state] !== "unknown" ?
		`${STATE_NAMES[state]} ${formatTime(time)}` : []).join(", ");
}

/** @param {View} view @param {HTMLElement} fallback takes the focus when the panel closes */
export function makeSpanPanel(view, fallback) {
	const { store, tree, axis } = view;
	const title = create("h2"), details = create("div");
	const narrow = create("button", { title: "Make this span the range" }, "Narrow to it");
	const close = create("button", { title: "Esc", ariaLabel: "Close" }, "✕");
	const panel = create("aside", { id: "path", ariaLabel: "Critical path", tabIndex: 0 },
		create("div", { className: "heading" }, title, narrow, close), details);

	close.onclick = () => store.set({ span: "" });
	store.subscribe((state, before) => {
		const { span } = view;

		if (!span && panel.contains(document.activeElement))
			fallback.focus();
		panel.hidden = !span;
		if (!span || state.span === before?.span)
			return;
		title.textContent = `${describeSpan(span)}, in ${tree.data.threads[span.thread]}`;
		narrow.onclick = () => store.set({
			range: snapOutward([span.time, span.time + (span.duration || 1)], axis.bucket),
		});
		details.replaceChildren(
			...span.events.map((text) => create("p", { className: "event" }, text)),
			create("p", {}, describeStates(span)), makePath(span));
	});
	return panel;
}
