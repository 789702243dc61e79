// The total and the legend.
import { createSwatch, element } from "kt/dom.js";
import { currentPalette, onSchemeChange } from "kt/palette.js";
import { NEW } from "kt/profile.js";

/** @import { Scene } from "kt/scene.js" */

/** @param {Scene} scene @returns {string[][]} words and their colours */
function listColours({ tree, view }) {
	const palette = currentPalette();

	if (tree.data.differential && view !== "table")
		return [["more", palette.ofChange(1)], ["same", palette.ofChange(0)],
			["less", palette.ofChange(-1)], ["kernel (underlined)", palette.kernelMark]];
	return /** @type {const} */ (["user", "kernel", "JIT"])
		.map((kind) => [kind, palette.ofKind(kind)]);
}

/** @param {Scene} scene */
export function mountFooter(scene) {
	function show() {
		const { profile, root: { total, count } } = scene;

		element("total").textContent = profile.differential ?
			profile.formatSides(total) : profile.formatTotal(total[NEW], count[NEW]);
		element("legend").replaceChildren(
			...listColours(scene).flatMap(([word, colour]) => [createSwatch(colour), word]));
	}

	onSchemeChange(show);
	scene.store.subscribe(show);
}
