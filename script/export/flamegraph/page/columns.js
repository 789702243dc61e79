// The columns of the tables.
import { describeModule } from "kt/describe.js";
import { create, createSwatch } from "kt/dom.js";
import { formatChange, formatShare } from "kt/format.js";
import { currentPalette } from "kt/palette.js";
import { BASELINE, NEW } from "kt/profile.js";

/** @import { Cost } from "kt/functions.js" */
/** @import { Scene } from "kt/scene.js" */
/** @import { Column } from "kt/table.js" */
/** @import { Tree } from "kt/tree.js" */

/** @typedef {"self"|"total"} Measure */

/** @param {string} figure @param {string} aside */
function pair(figure, aside) {
	return create("td", { className: "figure" }, create("b", {}, figure), " ",
		create("span", {}, aside));
}

/** @param {Scene} scene @param {Measure} measure @param {string} title @returns {Column} */
function shareColumn(scene, measure, title) {
	return {
		id: measure,
		title,
		compare: (a, b) => b[measure][NEW] - a[measure][NEW],
		bar: (cost) => cost[measure][NEW],
		cell(cost) {
			const { profile } = scene, weight = cost[measure][NEW];

			return pair(formatShare(weight, profile.whole(NEW), 2), profile.format(weight));
		},
	};
}

/** @param {Scene} scene @param {Measure} measure @param {number} side @param {string} title
 * @returns {Column} */
function sideColumn(scene, measure, side, title) {
	return {
		id: `${measure}-${side === NEW ? "after" : "before"}`,
		title,
		compare: (a, b) => b[measure][side] - a[measure][side],
		cell: (cost) =>
			create("td", { className: "figure" }, scene.profile.format(cost[measure][side])),
	};
}

/** @param {Scene} scene @param {Measure} measure @returns {Column} */
function changeColumn(scene, measure) {
	/** @param {Cost} cost */
	const change = (cost) => cost[measure][NEW] - cost[measure][BASELINE];

	return {
		id: `${measure}-change`,
		title: "Change",
		compare: (a, b) => change(b) - change(a),
		cell(cost) {
			const [after, before] = cost[measure], sign = change(cost) < 0 ? "-" : "+";
			const everywhere = scene.functions.get(cost.label)?.total ?? [];
			let relative = formatChange(before, after);

			// "Gone" and "new" are said of a function, not of one part of its cost.
			if (before && !after && everywhere[NEW])
				relative = "-100.0%";
			if (after && !before && everywhere[BASELINE])
				relative = "from 0";

			const cell = pair(sign + scene.profile.format(Math.abs(change(cost))), relative);

			cell.classList.add(["less", "same", "more"][Math.sign(change(cost)) + 1]);
			return cell;
		},
	};
}

/** The last one is what a table is sorted by at first.
 * @param {Scene} scene @param {Measure} measure @param {string} title @returns {Column[]} */
export function figureColumns(scene, measure, title) {
	if (!scene.tree.data.differential)
		return [shareColumn(scene, measure, title)];
	return [
		sideColumn(scene, measure, BASELINE, `${title} before`),
		sideColumn(scene, measure, NEW, "After"),
		changeColumn(scene, measure),
	];
}

/** @param {(label: number) => string} text @returns {Column["compare"]} */
function byText(text) {
	return (a, b) => Number(text(a.label) > text(b.label)) - Number(text(a.label) < text(b.label));
}

/** @param {Tree} tree @param {string} title @returns {Column} */
export function nameColumn(tree, title) {
	return {
		id: "name",
		title,
		compare: byText((label) => tree.name(label)),
		cell({ label }) {
			const name = tree.name(label), colour = currentPalette().ofKind(tree.kind(label));

			return create("td", { className: "name", title: name }, createSwatch(colour), name);
		},
	};
}

/** @param {Tree} tree @returns {Column} */
export function moduleColumn(tree) {
	return {
		id: "module",
		title: "Module",
		compare: byText((label) => describeModule(tree, label)),
		cell({ label }) {
			const module = describeModule(tree, label);

			return create("td", { className: "module", title: module }, module);
		},
	};
}
