// Finding and making elements. Strings become text nodes, never markup.

/** An element of page.html.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id @param {new () => T} [type] @returns {T} */
export function element(id, type) {
	const found = document.getElementById(id);

	if (!(found instanceof (type ?? HTMLElement)))
		throw new Error(`the page lacks #${id}`);
	return /** @type {T} */ (found);
}

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node|string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]} */
export function create(tag, properties = {}, ...children) {
	const made = Object.assign(document.createElement(tag), properties);

	made.append(...children);
	return made;
}

/** A small square of a colour. @param {string} colour */
export function createSwatch(colour) {
	const swatch = create("i");

	swatch.style.background = colour;
	return swatch;
}
