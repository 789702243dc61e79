// Draws a layout. The canvas is only as tall as the window, and stays put as its sheet scrolls.
import { element } from "kt/dom.js";
import { formatNumber } from "kt/format.js";
import { Layout } from "kt/layout.js";
import { currentPalette } from "kt/palette.js";
import { BASELINE, NEW } from "kt/profile.js";

/** @import { Frame } from "kt/frames.js" */
/** @import { Box } from "kt/layout.js" */
/** @import { Scene } from "kt/scene.js" */

const ROW = 18, MARGIN = 8, NARROWEST_NAMED = 24, NARROWEST_MARK = 3; // pixels

export class Canvas {
	#scroller = element("scroller");
	#canvas = element("canvas", HTMLCanvasElement);
	#pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
	#width = 0;
	#height = 0;
	#sheetHeight = 0;
	/** The width of a character. */
	#em = 0;
	/** How far the reader has scrolled from the root, which a new size must not change. */
	#distance = 0;
	/** The scroll position that was drawn last. */
	#scrollTop = 0;

	/** @param {Scene} scene */
	constructor(scene) {
		this.scene = scene;
		this.layout = new Layout(scene, 0, null);
		this.#scroller.addEventListener("scroll", () => {
			const { scrollTop, clientHeight } = this.#scroller;

			if (scrollTop === this.#scrollTop || clientHeight !== this.#height)
				return;
			this.#distance = this.#flip(scrollTop);
			this.#scroll();
		});
	}

	/** The inverted graph hangs from the top. */
	get hanging() {
		return this.scene.view === "inverted";
	}

	/** Turns a scroll position into a distance from the root, and back. @param {number} offset */
	#flip(offset) {
		return this.hanging ? offset : this.#sheetHeight - this.#height - offset;
	}

	/** @param {number} depth @returns {number} where the row begins on the sheet */
	#top(depth) {
		return this.hanging ? MARGIN + depth * ROW : this.#sheetHeight - MARGIN - (depth + 1) * ROW;
	}

	#scroll() {
		this.#scroller.scrollTop = this.#flip(this.#distance);
		this.#scrollTop = this.#scroller.scrollTop;
		this.draw();
	}

	/** @param {Frame|null} kept as for Layout */
	layOut(kept) {
		const canvas = this.#canvas;

		this.#height = this.#scroller.clientHeight;
		canvas.style.height = `${this.#height}px`;
		this.#width = canvas.clientWidth;
		canvas.width = Math.round(this.#width * devicePixelRatio);
		canvas.height = Math.round(this.#height * devicePixelRatio);
		this.layout = new Layout(this.scene, this.#width, kept);
		this.#sheetHeight = Math.max(this.#height, this.layout.rows.length * ROW + 2 * MARGIN);
		element("sheet").style.height = `${this.#sheetHeight}px`;
		this.#scroll();
	}

	/** At the next layOut(), leaves most of the window to what is beyond the frame.
	 * @param {Frame} frame */
	startAt(frame) {
		this.#distance = Math.max(0, frame.depth * ROW - this.#scroller.clientHeight / 3);
	}

	/** Scrolls no further than it must. @param {Frame} frame */
	reveal(frame) {
		const near = frame.depth * ROW, far = near + ROW + 2 * MARGIN;

		this.#distance = Math.min(near, Math.max(this.#distance, far - this.#height));
		this.#scroll();
	}

	/** @param {MouseEvent} event */
	frameAt({ offsetX, offsetY }) {
		const y = offsetY - this.#y(0);

		return this.layout.frameAt(Math.floor(y / ROW) * (this.hanging ? 1 : -1), offsetX);
	}

	/** Outlines are elements, so that moving one draws nothing again.
	 * @param {HTMLElement} outline @param {Frame|null} frame */
	surround(outline, frame) {
		const box = this.layout.boxOf(frame);

		outline.hidden = !box;
		if (box)
			outline.style.cssText = `left: ${box.x}px; top: ${this.#top(box.frame.depth)}px;
				width: ${Math.max(box.width - 1, NARROWEST_MARK)}px; height: ${ROW - 1}px`;
	}

	/** @param {Frame} frame */
	#fill({ label, total }) {
		const { tree } = this.scene, palette = currentPalette();

		if (!tree.data.differential)
			return palette.ofKind(tree.kind(label), tree.hash(label));
		return palette.ofChange((total[NEW] - total[BASELINE]) / (Math.max(...total) || 1));
	}

	/** @param {number} depth @returns {number} where the row begins on the canvas */
	#y(depth) {
		return this.#top(depth) - this.#scrollTop;
	}

	/** @param {number} depth */
	#inSight(depth) {
		return this.#y(depth) > -ROW && this.#y(depth) < this.#height;
	}

	/** @param {string} text @param {number} x @param {number} depth @param {number} width */
	#write(text, x, depth, width) {
		const room = Math.floor((width - 7) / this.#em);

		if (width < NARROWEST_NAMED)
			return;
		this.#pen.fillStyle = currentPalette().ink;
		this.#pen.fillText(text.length > room ? `${text.slice(0, room - 1)}…` : text,
			x + 3, this.#y(depth) + ROW - 5, width - 6);
	}

	/** Frames that are outside the zoom, or that a search has passed over, are faint.
	 * @param {Box} box */
	#drawBox({ frame, x, width }) {
		const pen = this.#pen, palette = currentPalette(), y = this.#y(frame.depth);
		const { tree } = this.scene, { zoomed, matches } = this.layout;
		const inner = width > NARROWEST_MARK ? width - 1 : width;
		const inZoom = frame.depth >= zoomed.depth, matched = inZoom && matches?.has(frame);

		pen.globalAlpha = matched || (inZoom && !matches?.count) ? 1 : 0.5;
		pen.fillStyle = matched ? palette.match : this.#fill(frame);
		pen.fillRect(x, y, inner, ROW - 1);
		pen.globalAlpha = 1;
		// Red and blue are taken, so a line marks the kernel.
		if (tree.data.differential && tree.kind(frame.label) === "kernel") {
			pen.fillStyle = palette.kernelMark;
			pen.fillRect(x, y + ROW - 3, inner, 2);
		}
		this.#write(tree.name(frame.label), x, frame.depth, width);
	}

	/** Narrow matches are widened and drawn over their neighbours, once for each pixel.
	 * @param {Box[]} boxes */
	#markMatches(boxes) {
		const marked = new Set();

		this.#pen.fillStyle = currentPalette().narrowMatch;
		for (const { frame: { depth }, x } of boxes) {
			const left = Math.min(Math.floor(x), this.#width - NARROWEST_MARK);
			const place = depth * this.#width + left;

			if (this.#inSight(depth) && !marked.has(place))
				this.#pen.fillRect(left, this.#y(depth), NARROWEST_MARK, ROW - 1);
			marked.add(place);
		}
	}

	draw() {
		const pen = this.#pen, { rows, crowds, matches, hiddenMatches } = this.layout;
		const boxes = rows.filter((_, depth) => this.#inSight(depth)).flat();

		pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		pen.clearRect(0, 0, this.#width, this.#height);
		pen.font = "12px ui-monospace, Menlo, Consolas, monospace";
		this.#em = pen.measureText("m").width;
		for (const { depth, x, width, count } of crowds) {
			if (!this.#inSight(depth))
				continue;
			pen.fillStyle = currentPalette().crowd;
			pen.fillRect(x, this.#y(depth), width, ROW - 1);
			this.#write(`${formatNumber(count)} narrow frames`, x, depth, width);
		}
		for (const box of boxes)
			this.#drawBox(box);
		this.#markMatches(hiddenMatches);
		this.#markMatches(
			boxes.filter((box) => box.width < NARROWEST_MARK && matches?.has(box.frame)));
	}
}
