// What the timeline says of a thread, of a place in a lane, and of its own thinning.
import { formatCount, formatNumber, formatTime } from "kt/format.js";
import { BLOCKED, CALL, DETAIL_MIXED, EVENT, RUNNABLE, SYSCALL } from "kt/timeline/cells.js";
import { STATES } from "kt/timeline/lanes.js";
import { formatSeconds } from "kt/timeline/range.js";

/** @import { SlowSpan } from "kt/data.js" */
/** @import { Band, Lane, Lanes } from "kt/timeline/lanes.js" */
/** @import { View } from "kt/timeline/view.js" */

/** In the order of enum thread_state. */
export const STATE_NAMES = ["running", "runnable", "blocked", "unknown"];

const MOST_LINES = 5, LONGEST_NAME = 120;

/** @param {number} time */
export function formatMoment(time) {
	return `${formatSeconds(Math.floor(time / 1000) * 1000)} s`;
}

/** @param {Lanes} lanes */
export function describeThinning({ timeline, tree }) {
	const width = formatTime(timeline.width);

	return `Buckets are ${width}: a thread's events of one stack or state that start and end in ` +
		"the same buckets are drawn as one. A range snaps to buckets, and its totals are exact." +
		(tree.data.runs > 1 ? " Each run's time counts from its own start." : "");
}

/** A thread's totals in the range. @param {View} view @param {Lane} lane */
export function describeLane(view, lane) {
	const { lanes, tree, range } = view;
	const states = STATES.flatMap((track, state) => lane.has(track) ?
		`${STATE_NAMES[state]} ${formatTime(lanes.timeInState(lane, track, range))}` : []);
	const events = tree.events.filter((event) => lanes.weightOfEvent(lane, event, range))
		.slice(0, 2 * MOST_LINES)
		.map((event) => `${tree.nodeName(event)}: ${view.formatWeight(lane, event)}`);

	return [states.join(", "), ...events].filter(Boolean);
}

/** @param {Lanes} lanes @param {number} cell */
function describeWhat(lanes, cell) {
	const { cells, tree } = lanes, track = cells.track(cell), detail = cells.detail(cell);
	const whole = lanes.name(cell);
	const name = whole.length > LONGEST_NAME ? `${whole.slice(0, LONGEST_NAME)}…` : whole;
	const peer = detail === DETAIL_MIXED ? "various" : tree.data.threads[detail - 1];

	if (track === EVENT)
		return `${tree.nodeName(lanes.event(cell))} in ${name}`;
	if ((track === SYSCALL || track === CALL) && detail)
		return `${name} (${detail === DETAIL_MIXED ? "not all finished" : "unfinished"})`;
	if (!STATES.includes(track))
		return name;

	const state = STATE_NAMES[STATES.indexOf(track)] + (name && `: ${name}`);

	if (peer && track === BLOCKED)
		return `${state}, woken by ${peer}`;
	return peer && track === RUNNABLE ? `${state} by ${peer}` : state;
}

/** The one wide event at a moment, or else the sums of all that are near it.
 * @param {View} view @param {Lane} lane @param {Band} band @param {number} time
 * @param {number} reach in pixels */
export function describePlace(view, lane, band, time, reach) {
	const { lanes, barEvent } = view, { cells } = lanes, slack = reach * view.axis.grain;
	/** @type {number[]} */
	const near = [];
	/** @type {Map<string, {count: number, duration: number, cell: number}>} */
	const sums = new Map();

	lanes.eachInBand(lane, band, [time - slack, time + slack], (cell) => {
		if (band.kind !== "events" || lanes.event(cell) === barEvent)
			near.push(cell);
	});

	const wide = near.filter((cell) => cells.isExact(cell) && cells.duration(cell) > 2 * slack &&
		cells.start(cell) <= time && time < cells.end(cell));

	for (const cell of wide.length ? wide : near) {
		const what = describeWhat(lanes, cell);
		const sum = sums.get(what) ?? { count: 0, duration: 0, cell };

		sum.count += cells.count(cell);
		sum.duration += cells.duration(cell);
		sums.set(what, sum);
	}

	const lines = [...sums].sort(([, a], [, b]) => b.duration - a.duration || b.count - a.count)
		.map(([what, { count, duration, cell }]) => {
			if (count === 1 && duration)
				return `${what}: ${formatTime(duration)} from ${formatMoment(cells.start(cell))}`;
			return `${formatNumber(count)} × ${what}${duration ? `: ${formatTime(duration)}` : ""}`;
		});

	if (lines.length > MOST_LINES + 1)
		lines.splice(MOST_LINES, Infinity,
			`and ${formatCount(lines.length - MOST_LINES, "other")}`);
	return lines;
}

/** @param {SlowSpan} span */
export function describeSpan({ name, duration, time }) {
	return `${name}: ${formatTime(duration)} from ${formatMoment(time)}`;
}
