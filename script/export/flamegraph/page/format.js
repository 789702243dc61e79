// Numbers as people read them.

const DECIMAL = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** @param {number} value */
export function formatNumber(value) {
	return DECIMAL.format(value);
}

/** @param {number} time in nanoseconds */
export function formatTime(time) {
	const units = ["ns", "µs", "ms", "s"];
	const step = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.abs(time))) / 3));

	return `${formatNumber(time / 1000 ** step)} ${units[step]}`;
}

/** @param {number} part @param {number} whole @param {number} digits after the point */
export function formatShare(part, whole, digits = 1) {
	return `${(whole ? 100 * part / whole : 0).toFixed(digits)}%`;
}

/** @param {number} count @param {string} noun whose plural ends in "s" */
export function formatCount(count, noun) {
	return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} before @param {number} after */
export function formatChange(before, after) {
	if (before && !after)
		return "gone";
	if (after && !before)
		return "new";
	return (after >= before ? "+" : "") + formatShare(after - before, before);
}
