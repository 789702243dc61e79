// The box that follows the pointer.
import { create, element } from "kt/dom.js";

/** @param {string} title @param {string} text @param {number} x in the window @param {number} y */
export function showTooltip(title, text, x, y) {
	const tooltip = element("tooltip");

	tooltip.hidden = false;
	tooltip.replaceChildren(create("b", {}, title), create("span", {}, text));

	const { offsetWidth: width, offsetHeight: height } = tooltip;
	const top = y > height + 16 ? y - height - 12 : Math.min(y + 24, innerHeight - height - 4);

	tooltip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - width - 20))}px`;
	tooltip.style.top = `${top}px`;
}

export function hideTooltip() {
	element("tooltip").hidden = true;
}
