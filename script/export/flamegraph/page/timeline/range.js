// The weights of a range of time. They are those of kt-report --time, to the nanosecond.
import { Cells, WAIT } from "kt/timeline/cells.js";

/** @import { Data } from "kt/data.js" */
/** @import { Range } from "kt/state.js" */

/** The least range around it whose ends are multiples of the step.
 * @param {Range} range @param {number} step @returns {Range} */
export function snapOutward([from, to], step) {
	return [Math.floor(from / step) * step, Math.ceil(to / step) * step];
}

/** @param {Data} data @param {Range} range
 * @returns {ArrayLike<number>} the rows of data.sums that have events in the range */
export function sumsInRange({ sums, timeline }, range) {
	if (!timeline)
		return sums;

	const cells = new Cells(timeline), snapped = snapOutward(range, cells.width);
	const narrowed = sums.slice();
	let size = 0;

	for (let at = 0; at < sums.length; at += 5)
		narrowed[at + 3] = narrowed[at + 4] = 0;
	for (let cell = 0; cell < cells.size; cell++) {
		if (cells.track(cell) > WAIT || !cells.overlaps(cell, snapped))
			continue;
		narrowed[5 * cells.item(cell) + 3] += cells.count(cell);
		narrowed[5 * cells.item(cell) + 4] += cells.weightWithin(cell, snapped);
	}
	for (let at = 0; at < sums.length; at += 5)
		for (let column = 0; narrowed[at + 3] && column < 5; column++)
			narrowed[size++] = narrowed[at + column];
	return narrowed.subarray(0, size);
}

/** @param {number} time in nanoseconds @returns {string} seconds, with every digit that counts */
export function formatSeconds(time) {
	return (time / 1e9).toFixed(9).replace(/\.?0+$/, "");
}

/** @param {Range} range @returns {string} the option of kt-report that selects it, if one does */
export function formatTimeOption(range) {
	return range[0] < 0 ? "" : `--time ${range.map((time) => `+${formatSeconds(time)}`).join(",")}`;
}
