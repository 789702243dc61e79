// The flame graph and its inverse under the mouse, a finger and the keys.
import { Canvas } from "kt/canvas.js";
import { describeFrame } from "kt/describe.js";
import { element } from "kt/dom.js";
import { onSchemeChange } from "kt/palette.js";
import { hideTooltip, showTooltip } from "kt/tooltip.js";

/** @import { Frame } from "kt/frames.js" */
/** @import { Scene } from "kt/scene.js" */

export class Graph {
	#scene;
	#canvas;
	/** The frame that the keys move from and that the bar under the graph describes. */
	#selected;
	#zoomed;
	#byTouch = false;

	/** @param {Scene} scene */
	constructor(scene) {
		this.#scene = scene;
		this.#canvas = new Canvas(scene);
		this.#selected = this.#zoomed = scene.zoomed;
		this.#listenToPointer(element("canvas"));
		element("canvas").onkeydown = (event) => this.#press(event);
		element("copy").onclick = () => this.#copyName();
		element("calls").onclick = () => {
			scene.store.set({ view: "table", function: this.#selected.key });
			element("function").focus();
		};
		onSchemeChange(() => this.#canvas.draw());
		new ResizeObserver(() => this.#layOut()).observe(element("scroller"));
		scene.store.subscribe((_, before) => this.#update(!before));
	}

	/** @param {boolean} first */
	#update(first) {
		const { view, root, zoomed, side } = this.#scene;

		element("graph").hidden = view === "table";
		if (view === "table")
			return;
		if (first || zoomed.path !== this.#zoomed.path)
			this.#canvas.startAt(zoomed);
		this.#zoomed = zoomed;
		this.#selected = root.follow(this.#selected.path, side);
		this.#hover(null);
		this.#layOut();
	}

	#layOut() {
		if (this.#scene.view === "table")
			return;
		this.#canvas.layOut(this.#selected);
		if (!this.#canvas.layout.boxOf(this.#selected))
			this.#selected = this.#zoomed;
		this.#showSelected();
	}

	#showSelected() {
		const scene = this.#scene, frame = this.#selected, name = scene.tree.name(frame.label);

		this.#canvas.surround(element("cursor"), frame);
		element("cursor").classList.toggle("idle", frame === scene.root);
		// Writing the same text again would drop the reader's selection of it.
		if (element("name").textContent !== name) {
			element("name").textContent = name;
			element("copy").textContent = "Copy";
		}
		element("figures").textContent = describeFrame(scene, frame).join(" · ");
		element("calls", HTMLButtonElement).disabled =
			!frame.depth || !scene.functions.has(frame.label);
	}

	/** @param {Frame|null|undefined} frame */
	select(frame) {
		if (!frame)
			return;
		this.#selected = frame;
		this.#hover(null);
		if (!this.#canvas.layout.boxOf(frame))
			this.#canvas.layOut(frame);
		this.#canvas.reveal(frame);
		this.#showSelected();
	}

	/** The selected frame stays selected, and in sight. */
	resetZoom() {
		this.#scene.store.set({ [this.#scene.zoomKey]: "" });
		this.select(this.#selected);
	}

	/** @param {Frame} frame */
	#zoom(frame) {
		this.select(frame);
		this.#scene.store.set({ [this.#scene.zoomKey]: frame.path });
	}

	/** @param {Frame|null} frame @param {number} x @param {number} y */
	#hover(frame, x = 0, y = 0) {
		const scene = this.#scene;

		this.#canvas.surround(element("outline"), frame);
		element("canvas").style.cursor = frame ? "pointer" : "";
		if (frame)
			showTooltip(scene.tree.name(frame.label), describeFrame(scene, frame).join("\n"), x, y);
		else
			hideTooltip();
	}

	/** @param {HTMLElement} surface */
	#listenToPointer(surface) {
		surface.onpointerdown = (event) => {
			this.#byTouch = event.pointerType === "touch";
		};
		surface.onpointermove = (event) => {
			if (event.pointerType !== "touch")
				this.#hover(this.#canvas.frameAt(event) ?? null, event.x, event.y);
		};
		surface.onpointerleave = () => this.#hover(null);
		surface.onclick = (event) => {
			const frame = this.#canvas.frameAt(event);

			// A finger cannot hover, so its first tap only selects. After the first click of a
			// double click, another frame is under the mouse.
			if (this.#byTouch && frame !== this.#selected)
				this.select(frame);
			else if (frame && (this.#byTouch || event.detail <= 1))
				this.#zoom(frame);
		};
	}

	/** @param {KeyboardEvent} event */
	#press(event) {
		const { layout, hanging } = this.#canvas, frame = this.#selected;
		const outwards = () => this.select(layout.widestChild(frame));
		const inwards = () => this.select(frame.parent);
		/** @type {Record<string, (() => void)|undefined>} */
		const actions = {
			ArrowUp: hanging ? inwards : outwards,
			ArrowDown: hanging ? outwards : inwards,
			ArrowLeft: () => this.select(layout.beside(frame, -1)),
			ArrowRight: () => this.select(layout.beside(frame, 1)),
			Enter: () => this.#zoom(frame),
			c: () => this.#copyName(),
		};
		const action = actions[event.key];

		if (!action || event.altKey || event.ctrlKey || event.metaKey)
			return;
		event.preventDefault();
		action();
	}

	/** Where the clipboard is closed to pages, the name is left selected for the reader to copy. */
	#copyName() {
		getSelection()?.selectAllChildren(element("name"));
		navigator.clipboard?.writeText(element("name").textContent ?? "").then(() => {
			element("copy").textContent = "Copied";
		}, () => {});
	}
}
