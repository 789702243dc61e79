// What the parts of the timeline share: the lanes, the axis, and the state in their terms.
import { formatNumber, formatTime } from "kt/format.js";
import { snapOutward } from "kt/timeline/range.js";

/** @import { SlowSpan } from "kt/data.js" */
/** @import { Store } from "kt/state.js" */
/** @import { Axis } from "kt/timeline/axis.js" */
/** @import { Lane, Lanes } from "kt/timeline/lanes.js" */

/** How the address refers to a span. @param {SlowSpan} span */
export function spanKey({ time, duration }) {
	return `${time}_${duration}`;
}

export class View {
	/** @param {Lanes} lanes @param {Axis} axis @param {Store} store */
	constructor(lanes, axis, store) {
		this.lanes = lanes;
		this.axis = axis;
		this.store = store;
		this.tree = lanes.tree;
	}

	/** The chosen range, or else all of the time. */
	get range() {
		return snapOutward(this.store.state.range ?? this.axis.whole, this.axis.bucket);
	}

	get span() {
		return this.lanes.timeline.slowest.find((span) => spanKey(span) === this.store.state.span);
	}

	/** The event that is drawn as bars: the chosen one, unless that has a band of its own. */
	get barEvent() {
		const chosen = this.tree.chosenEvent(this.store.state), { barEvents } = this.lanes;

		return barEvents.has(chosen) ? chosen : Math.min(...barEvents);
	}

	/** @param {number} event whether its weights are nanoseconds */
	isTimed(event) {
		return this.tree.data.timedEvents.includes(this.tree.nodeName(event));
	}

	/** The weight of an event in a lane and the range. @param {Lane} lane @param {number} event */
	formatWeight(lane, event) {
		const weight = this.lanes.weightOfEvent(lane, event, this.range);

		return this.isTimed(event) ? formatTime(weight) : formatNumber(weight);
	}

	/** @param {Lane} lane */
	threadName(lane) {
		return this.tree.data.threads[lane.thread];
	}

	/** @param {Lane} lane */
	toggleThread(lane) {
		const name = this.threadName(lane);

		this.store.set({ thread: this.store.state.thread === name ? "" : name });
	}

	/** @param {SlowSpan} span */
	chooseSpan(span) {
		this.store.set({ span: spanKey(span) });
	}

	/** The slow spans of a lane that are near a moment, the shortest first.
	 * @param {Lane} lane @param {number} time @param {number} reach in pixels */
	spansNear(lane, time, reach) {
		const slack = reach * this.axis.grain;

		return lane.slowest.filter(({ span }) =>
			time >= span.time - slack && time <= span.time + span.duration + slack).reverse();
	}
}
