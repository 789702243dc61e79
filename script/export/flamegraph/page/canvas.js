// Draws a layout. The canvas is only as tall as the window, and stays put as its sheet scrolls.
import { element } from "kt/dom.js";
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
		const y = offsetY + this.#scrollTop - this.#top(0);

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

	/** @param {Box} box @param {string} fill @param {number} em the width of a character */
	#drawBox({ frame, x, width }, fill, em) {
		const pen = this.#pen, palette = currentPalette(), { tree } = this.scene;
		const y = this.#top(frame.depth) - this.#scrollTop;
		const inner = width > NARROWEST_MARK ? width - 1 : width;

		pen.fillStyle = fill;
		pen.fillRect(x, y, inner, ROW - 1);
		pen.globalAlpha = 1;
		// Red and blue are taken, so a line marks the kernel.
		if (tree.data.differential && tree.kind(frame.label) === "kernel") {
			pen.fillStyle = palette.kernelMark;
			pen.fillRect(x, y + ROW - 3, inner, 2);
		}
		if (width < NARROWEST_NAMED)
			return;

		const name = tree.name(frame.label), room = Math.floor((width - 7) / em);

		pen.fillStyle = palette.ink;
		pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name,
			x + 3, y + ROW - 5, width - 6);
	}

	draw() {
		const pen = this.#pen, palette = currentPalette(), { zoomed, matches } = this.scene;
		/** @param {number} depth */
		const inSight = (depth) => {
			const y = this.#top(depth) - this.#scrollTop;

			return y > -ROW && y < this.#height;
		};
		const boxes = this.layout.rows.filter((_, depth) => inSight(depth)).flat();
		const slivers = this.layout.hiddenMatches.filter((box) => inSight(box.frame.depth));

		pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		pen.clearRect(0, 0, this.#width, this.#height);
		pen.font = "12px ui-monospace, Menlo, Consolas, monospace";

		const em = pen.measureText("m").width;

		for (const box of boxes) {
			const counted = box.frame.depth >= zoomed.depth;
			const matched = counted && matches?.has(box.frame);

			if (matched && box.width < NARROWEST_MARK)
				slivers.push(box);
			pen.globalAlpha = counted && (matched || !matches?.count) ? 1 : 0.5;
			this.#drawBox(box, matched ? palette.match : this.#fill(box.frame), em);
		}

		// Narrow matches are widened, and drawn over their neighbours: once for each place.
		const marked = new Set();

		pen.fillStyle = palette.narrowMatch;
		for (const { frame, x } of slivers) {
			const left = Math.min(Math.floor(x), this.#width - NARROWEST_MARK);
			const y = this.#top(frame.depth) - this.#scrollTop;
			const place = frame.depth * this.#width + left;

			if (!marked.has(place))
				pen.fillRect(left, y, NARROWEST_MARK, ROW - 1);
			marked.add(place);
		}
	}
}
