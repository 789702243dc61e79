// A frame's figures, in words.
import { formatChange, formatShare } from "kt/format.js";
import { BASELINE, NEW } from "kt/profile.js";

/** @import { Frame } from "kt/frames.js" */
/** @import { Scene } from "kt/scene.js" */
/** @import { Tree } from "kt/tree.js" */

/** A differential page merges the functions of one name.
 * @param {Tree} tree @param {number} label */
export function describeModule(tree, label) {
	return tree.module(label) || (tree.kind(label) === "user" ? "several modules" : "");
}

/** @param {Tree} tree @param {number} label */
export function describeOrigin(tree, label) {
	return [describeModule(tree, label), tree.kind(label)].filter(Boolean).join(", ");
}

/** A frame that only one side has is "new" or "gone" only if its function is.
 * @param {Scene} scene @param {Frame} frame */
function describeChange(scene, { total, label }) {
	const everywhere = scene.functions.get(label)?.total;

	if ((total[NEW] && total[BASELINE]) || !everywhere?.[NEW] || !everywhere[BASELINE])
		return formatChange(total[BASELINE], total[NEW]);

	const overall = formatChange(everywhere[BASELINE], everywhere[NEW]);

	return `${total[NEW] ? "not here before" : "no longer here"}; the function in all: ${overall}`;
}

/** @param {Scene} scene @param {Frame} frame @returns {string[]} */
export function describeFrame(scene, frame) {
	const { profile, side, tree } = scene, whole = profile.whole(side);
	const total = `${formatShare(frame.total[side], whole)}: ` +
		profile.formatTotal(frame.total[side], frame.count[side]);
	const lines = [describeOrigin(tree, frame.label)];

	if (scene.view !== "inverted")
		lines.push(`Total ${total}`,
			`Self ${formatShare(frame.self[side], whole)}: ${profile.format(frame.self[side])}`);
	else
		lines.push(`${["Total", "Self"][frame.depth] ?? "Through this caller"} ${total}`);
	if (profile.differential)
		lines.push(profile.formatSides(frame.total, describeChange(scene, frame)));
	return lines.filter(Boolean);
}
