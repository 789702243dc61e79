// The weights of a range of time.

/** @import { Data } from "kt/data.js" */
/** @import { Range } from "kt/state.js" */

/** @type {(data: Data, range: Range) => ArrayLike<number>} rows like those of data.sums */
export const sumsInRange = (data) => data.sums;
