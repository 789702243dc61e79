"use strict";

/**
 * What flamegraph.c writes. The long lists are flat, with a fixed number of items to a row.
 *
 * @typedef {object} Data
 * @property {boolean} differential
 * @property {number} runs
 * @property {number} baselineRuns
 * @property {string[]} timedEvents those whose weights are nanoseconds
 * @property {string[]} caveats
 * @property {string[]} threads
 * @property {string[]} modules
 * @property {(string|number)[]} names text, kind, module (from 1; 0 for none)
 * @property {number[]} nodes how far back the parent is (0 for an event), name; depth first
 * @property {number[]} sums node, thread, side, count, weight
 */

const NEW = 0, BASELINE = 1;
const ALL_THREADS = -1, NO_NODE = -1;
const ROW = 18, MARGIN = 8; // pixels
const NARROWEST = 0.3, NARROWEST_NAMED = 24;
const MOST_THREADS = 1000;

/** In the order of enum name_kind. */
const KINDS = [
	{ name: "user", hue: 26, saturation: 88 },
	{ name: "kernel", hue: 205, saturation: 65 },
	{ name: "JIT", hue: 120, saturation: 42 },
	{ name: "", hue: 215, saturation: 10 },
];

/** @param {string} id @returns {any} */
const element = (id) => document.getElementById(id);

/** The call tree. A node's descendants are the nodes after it, up to its end. */
class Tree {
	/** @param {Data} data */
	constructor(data) {
		const count = data.nodes.length / 2;

		this.data = data;
		this.parent = new Int32Array(count);
		this.label = new Int32Array(count);
		this.depth = new Int32Array(count);
		this.end = new Int32Array(count);
		/** @type {number[]} */
		this.events = [];
		for (let node = 0; node < count; node++) {
			const back = data.nodes[2 * node];

			this.parent[node] = back ? node - back : NO_NODE;
			this.label[node] = data.nodes[2 * node + 1];
			this.depth[node] = back ? this.depth[node - back] + 1 : 0;
			if (!back)
				this.events.push(node);
		}
		for (let node = count - 1; node >= 0; node--) {
			this.end[node] ||= node + 1;
			if (this.parent[node] !== NO_NODE)
				this.end[this.parent[node]] ||= this.end[node];
		}
	}

	/** @param {number} node @returns {string} */
	name(node) {
		return String(this.data.names[3 * this.label[node]]);
	}

	/** @param {number} node @returns {typeof KINDS[0]} */
	kind(node) {
		return KINDS[Number(this.data.names[3 * this.label[node] + 1])];
	}

	/** @param {number} node @returns {string} */
	module(node) {
		return this.data.modules[Number(this.data.names[3 * this.label[node] + 2]) - 1] ?? "";
	}

	/** @param {number} node @param {number} ancestor @returns {boolean} */
	within(node, ancestor) {
		return node >= ancestor && node < this.end[ancestor];
	}

	/** @param {number} event @returns {number[]} the threads that have the event, busiest first */
	threads(event) {
		const { sums } = this.data, weights = new Map();

		for (let i = 0; i < sums.length; i += 5)
			if (this.within(sums[i], event))
				weights.set(sums[i + 1], (weights.get(sums[i + 1]) ?? 0) + sums[i + 4]);
		return [...weights.keys()].sort((a, b) => weights.get(b) - weights.get(a));
	}
}

/** One side's sums for each node. In a differential graph they are means of its runs. */
class Totals {
	/** @param {Tree} tree @param {number} side @param {number} thread */
	constructor(tree, side, thread) {
		const { sums, differential, runs, baselineRuns } = tree.data;
		const share = differential ? 1 / (side === NEW ? runs : baselineRuns) : 1;
		const size = tree.parent.length;

		this.self = new Float64Array(size);
		this.count = new Float64Array(size);
		for (let i = 0; i < sums.length; i += 5) {
			if (sums[i + 2] !== side || (thread !== ALL_THREADS && sums[i + 1] !== thread))
				continue;
			this.count[sums[i]] += sums[i + 3] * share;
			this.self[sums[i]] += sums[i + 4] * share;
		}
		this.weight = this.self.slice();
		for (let node = size - 1; node >= 0; node--) {
			if (tree.parent[node] === NO_NODE)
				continue;
			this.weight[tree.parent[node]] += this.weight[node];
			this.count[tree.parent[node]] += this.count[node];
		}
	}
}

/** @param {number} value @returns {string} */
function formatNumber(value) {
	return value.toLocaleString("en-US", { maximumFractionDigits: 2 });
}

/** @param {number} time in nanoseconds @returns {string} */
function formatTime(time) {
	const units = ["ns", "µs", "ms", "s"];
	const step = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.abs(time))) / 3));

	return `${formatNumber(time / 1000 ** step)} ${units[step]}`;
}

/** @param {number} part @param {number} whole @returns {string} */
function formatShare(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

/** @param {string} query @returns {(name: string) => boolean} */
function makeMatcher(query) {
	const lower = query.toLowerCase();
	let pattern = null;

	try {
		pattern = new RegExp(query, "i");
	} catch {
		// "operator[" is still worth looking for as it is.
	}
	return (name) => name.toLowerCase().includes(lower) || Boolean(pattern?.test(name));
}

/** Colours. Every fill is far enough in lightness from the ink for a name to be read on it. */
class Palette {
	/** @param {boolean} dark */
	constructor(dark) {
		this.dark = dark;
		/** @type {string[]} fills that have been worked out */
		this.byLabel = [];
		this.ink = dark ? "#f7f9fb" : "#14171c";
		this.match = dark ? "hsl(295 60% 42%)" : "hsl(295 90% 78%)";
		this.kernelMark = dark ? "hsl(165 70% 55%)" : "hsl(165 90% 26%)";
	}

	/** Neighbours differ a little, and a name always looks the same.
	 * @param {typeof KINDS[0]} kind @param {string} name @returns {string} */
	ofKind(kind, name) {
		let hash = 0;

		for (let i = 0; i < Math.min(name.length, 64); i++)
			hash = Math.imul(hash + name.charCodeAt(i), 0x9e3779b1) >>> 0;

		const hue = kind.hue + (name ? (hash >>> 24) / 256 * 26 - 13 : 0);
		const lightness = (this.dark ? 28 : 68) + (hash >>> 16 & 255) / 256 * 7;

		return `hsl(${hue} ${kind.saturation * (this.dark ? 0.8 : 1)}% ${lightness}%)`;
	}

	/** @param {number} change from -1, all gone, to 1, all new @returns {string} */
	ofChange(change) {
		const strength = Math.min(1, 2 * Math.abs(change));
		const lightness = this.dark ? 24 + 16 * strength : 89 - 21 * strength;

		return `hsl(${change > 0 ? 4 : 215} ${(this.dark ? 65 : 90) * strength}% ${lightness}%)`;
	}
}

/** @typedef {{node: number, x: number, width: number}} Box */

/** What is chosen, and the frames that follow from it. It does not touch the page. */
class View {
	/** @param {Tree} tree */
	constructor(tree) {
		this.tree = tree;
		this.side = NEW;
		/** @type {Uint8Array|null} by label */
		this.matches = null;
		this.choose(tree.events[0], ALL_THREADS);
	}

	/** @param {number} event @param {number} thread */
	choose(event, thread) {
		const sides = this.tree.data.differential ? [NEW, BASELINE] : [NEW];

		this.event = this.focus = event;
		this.totals = sides.map((side) => new Totals(this.tree, side, thread));
	}

	/** @returns {Totals} */
	get shown() {
		return this.totals[this.side];
	}

	/** @param {string} query */
	search(query) {
		const { names } = this.tree.data, matches = makeMatcher(query);

		this.matches = query ? new Uint8Array(names.length / 3) : null;
		for (let label = 0; this.matches && label < this.matches.length; label++)
			this.matches[label] = Number(matches(String(names[3 * label])));
	}

	/** @returns {number} the weight under the matches, with each stack counted once */
	matchedWeight() {
		const { end, label } = this.tree, { weight } = this.shown;
		let sum = 0;

		for (let node = this.event + 1; node < end[this.event];) {
			sum += this.matches[label[node]] ? weight[node] : 0;
			node = this.matches[label[node]] ? end[node] : node + 1;
		}
		return sum;
	}

	/** Only what can be seen is visited, which keeps a huge tree quick.
	 * @param {number} width @returns {Box[][]} by depth, from left to right */
	layOut(width) {
		const { parent, depth, end } = this.tree, { weight } = this.shown;
		const scale = weight[this.focus] ? width / weight[this.focus] : 0;
		const rows = [], nextX = [];

		for (let node = this.focus; node !== NO_NODE; node = parent[node])
			rows[depth[node]] = [{ node, x: 0, width }];
		nextX[depth[this.focus] + 1] = 0;
		for (let node = this.focus + 1; node < end[this.focus];) {
			const box = { node, x: nextX[depth[node]], width: weight[node] * scale };

			nextX[depth[node]] += box.width;
			nextX[depth[node] + 1] = box.x;
			if (box.width >= NARROWEST)
				(rows[depth[node]] ??= []).push(box);
			node = box.width >= NARROWEST ? node + 1 : end[node];
		}
		return rows;
	}

	/** @param {number} node @returns {number} from -1 to 1 */
	change(node) {
		const [after, before] = this.totals.map((totals) => totals.weight[node]);

		return (after - before) / (Math.max(after, before) || 1);
	}

	/** @param {number} weight @returns {string} */
	formatWeight(weight) {
		const timed = this.tree.data.timedEvents.includes(this.tree.name(this.event));

		return timed ? formatTime(weight) : formatNumber(weight);
	}

	/** @param {number} node @returns {string} */
	describeChange(node) {
		const [after, before] = this.totals.map((totals) => totals.weight[node]);
		const sign = after >= before ? "+" : "";
		const change = !before ? "new" : !after ? "gone" :
			sign + formatShare(after - before, before);

		return `${this.formatWeight(before)} → ${this.formatWeight(after)} a run (${change})`;
	}

	/** @param {number} node @returns {string} */
	describeTotal(node) {
		const { weight, count } = this.shown;
		const events = `${formatNumber(count[node])} event${count[node] === 1 ? "" : "s"}`;

		return weight[node] === count[node] ? events :
			`${this.formatWeight(weight[node])} in ${events}`;
	}

	/** @param {number} node @returns {string} */
	describe(node) {
		const { weight, self } = this.shown, whole = weight[this.event];

		return [
			[this.tree.module(node), this.tree.kind(node).name].filter(Boolean).join(", "),
			`Total ${formatShare(weight[node], whole)}: ${this.describeTotal(node)}`,
			`Self ${formatShare(self[node], whole)}: ${this.formatWeight(self[node])}`,
			this.tree.data.differential ? this.describeChange(node) : "",
		].filter(Boolean).join("\n");
	}
}

/** Draws a view, and finds what is under the pointer. The canvas is only as tall as the window. */
class Graph {
	/** @param {View} view @param {Palette} palette */
	constructor(view, palette) {
		this.view = view;
		this.palette = palette;
		this.scroller = element("scroller");
		this.canvas = element("canvas");
		/** @type {Box[][]} */
		this.rows = [];
		this.pointed = NO_NODE;
		this.width = this.height = this.sheetHeight = 0;
	}

	/** Keeps the frame that is zoomed to in sight. */
	layOut() {
		const { canvas, scroller, view } = this;

		this.height = scroller.clientHeight;
		canvas.style.height = `${this.height}px`;
		this.width = canvas.clientWidth;
		canvas.width = Math.round(this.width * devicePixelRatio);
		canvas.height = Math.round(this.height * devicePixelRatio);
		this.rows = view.layOut(this.width);
		this.sheetHeight = Math.max(this.height, this.rows.length * ROW + 2 * MARGIN);
		element("sheet").style.height = `${this.sheetHeight}px`;
		scroller.scrollTop = this.sheetHeight - this.height -
			Math.max(0, view.tree.depth[view.focus] * ROW - this.height / 3);
		this.point(NO_NODE);
		this.draw();
	}

	/** @param {number} depth @returns {number} */
	top(depth) {
		return this.sheetHeight - MARGIN - (depth + 1) * ROW - this.scroller.scrollTop;
	}

	/** @param {number} node @returns {string} */
	fill(node) {
		const { tree, matches } = this.view;

		if (matches?.[tree.label[node]] && tree.depth[node])
			return this.palette.match;
		return tree.data.differential ? this.palette.ofChange(this.view.change(node)) :
			this.palette.byLabel[tree.label[node]] ??=
				this.palette.ofKind(tree.kind(node), tree.name(node));
	}

	/** @param {CanvasRenderingContext2D} pen @param {Box} box @param {number} y @param {number} em */
	drawBox(pen, { node, x, width }, y, em) {
		const { tree, focus } = this.view, name = tree.name(node);
		const inner = width > 3 ? width - 1 : width, room = Math.floor((width - 7) / em);

		pen.globalAlpha = tree.depth[node] < tree.depth[focus] ? 0.55 : 1;
		pen.fillStyle = this.fill(node);
		pen.fillRect(x, y, inner, ROW - 1);
		pen.globalAlpha = 1;
		// Red and blue are taken, so a line marks the kernel.
		if (tree.data.differential && tree.kind(node).name === "kernel") {
			pen.fillStyle = this.palette.kernelMark;
			pen.fillRect(x, y + ROW - 3, inner, 2);
		}
		if (width < NARROWEST_NAMED)
			return;
		pen.fillStyle = this.palette.ink;
		pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name,
			x + 3, y + ROW - 5, width - 6);
	}

	/** The outline is an element, so that moving the pointer draws nothing again.
	 * @param {number} node */
	point(node) {
		const depth = this.view.tree.depth[node], outline = element("outline");
		const box = this.rows[depth]?.find((other) => other.node === node);

		this.pointed = node;
		outline.hidden = !box;
		if (box)
			outline.style.cssText = `left: ${box.x}px; width: ${box.width}px;
				top: ${this.top(depth) + this.scroller.scrollTop}px; height: ${ROW - 1}px`;
	}

	draw() {
		const pen = this.canvas.getContext("2d");

		pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
		pen.clearRect(0, 0, this.width, this.height);
		pen.font = "12px ui-monospace, Menlo, Consolas, monospace";

		const em = pen.measureText("m").width;

		this.rows.forEach((row, depth) => {
			const y = this.top(depth);

			if (y > -ROW && y < this.height)
				row.forEach((box) => this.drawBox(pen, box, y, em));
		});
	}

	/** @param {MouseEvent} event @returns {number} */
	nodeAt({ offsetX, offsetY }) {
		const row = this.rows[Math.ceil((this.top(0) - offsetY) / ROW)] ?? [];

		return row.find((box) => offsetX >= box.x && offsetX < box.x + box.width)?.node ??
			NO_NODE;
	}

	/** @param {string} key an arrow key @returns {Box|undefined} where it leads */
	neighbour(key) {
		const { parent, depth } = this.view.tree;
		const row = this.rows[depth[this.pointed]] ?? [];
		const place = row.findIndex((box) => box.node === this.pointed);

		if (place < 0)
			return this.rows[depth[this.view.focus]][0];
		if (key === "ArrowUp")
			return this.rows[depth[this.pointed] + 1]
				?.filter((box) => parent[box.node] === this.pointed)
				.sort((a, b) => b.width - a.width)[0];
		if (key === "ArrowDown")
			return this.rows[depth[this.pointed] - 1]
				?.find((box) => box.node === parent[this.pointed]);
		return row[place + (key === "ArrowLeft" ? -1 : 1)];
	}
}

/** Connects the controls. Traced text reaches the page only as text nodes and on the canvas. */
class Page {
	/** @param {Tree} tree */
	constructor(tree) {
		this.tree = tree;
		this.view = new View(tree);
		this.darkness = matchMedia("(prefers-color-scheme: dark)");
		this.graph = new Graph(this.view, new Palette(this.darkness.matches));
		for (const event of tree.events)
			element("event").add(new Option(tree.name(event), String(event)));
		element("widths").hidden = !tree.data.differential;
		this.listThreads();
		this.listenToControls();
		this.showFooter();
		// Its observer of the size draws the first picture.
		this.listenToGraph();
	}

	listThreads() {
		const threads = this.tree.threads(Number(element("event").value));
		const options = threads.slice(0, MOST_THREADS)
			.map((thread) => new Option(this.tree.data.threads[thread], String(thread)));
		const all = threads.length > MOST_THREADS ?
			`all ${threads.length} (the busiest are listed)` : `all ${threads.length}`;

		element("thread").replaceChildren(new Option(all, String(ALL_THREADS)), ...options);
	}

	choose() {
		this.view.choose(Number(element("event").value), Number(element("thread").value));
		this.refresh();
	}

	listenToControls() {
		element("event").onchange = () => {
			this.listThreads();
			this.choose();
		};
		element("thread").onchange = () => this.choose();
		element("side").onchange = () => {
			this.view.side = Number(element("side").value);
			this.zoom(this.view.shown.weight[this.view.focus] ? this.view.focus : this.view.event);
		};
		element("search").oninput = () => {
			this.view.search(element("search").value);
			this.showFooter();
			this.graph.draw();
		};
		element("reset").onclick = () => this.zoom(this.view.event);
		this.darkness.onchange = () => {
			this.graph.palette = new Palette(this.darkness.matches);
			this.refresh();
		};
		document.onkeydown = (event) => {
			if (event.target === element("search"))
				return;
			if (event.key === "Escape")
				this.zoom(this.view.event);
			if (event.key === "/") {
				event.preventDefault();
				element("search").focus();
			}
		};
	}

	listenToGraph() {
		const { graph } = this, { canvas, scroller } = graph;

		canvas.onmousemove = (event) => this.point(graph.nodeAt(event), event.x, event.y);
		canvas.onmouseleave = canvas.onblur = () => this.point(NO_NODE, 0, 0);
		canvas.onclick = (event) => this.zoom(graph.nodeAt(event));
		canvas.onkeydown = (event) => {
			if (event.key === "Enter")
				this.zoom(graph.pointed);
			if (event.key.startsWith("Arrow")) {
				event.preventDefault();
				this.step(graph.neighbour(event.key));
			}
		};
		scroller.onscroll = () => graph.draw();
		new ResizeObserver(() => graph.layOut()).observe(scroller);
	}

	/** @param {Box|undefined} box */
	step(box) {
		if (!box)
			return;

		const { graph } = this, depth = this.tree.depth[box.node];
		const { left, top } = graph.scroller.getBoundingClientRect();
		const y = graph.top(depth);

		graph.scroller.scrollTop += Math.min(y, 0) + Math.max(y + ROW - graph.height, 0);
		this.point(box.node, left + box.x + box.width / 2, top + graph.top(depth));
	}

	/** @param {number} node @param {number} x @param {number} y */
	point(node, x, y) {
		const tooltip = element("tooltip");

		tooltip.hidden = node === NO_NODE;
		this.graph.canvas.style.cursor = tooltip.hidden ? "" : "pointer";
		this.graph.point(node);
		if (tooltip.hidden)
			return;
		tooltip.firstChild.textContent = this.tree.name(node);
		tooltip.lastChild.textContent = this.view.describe(node);

		const { offsetWidth: width, offsetHeight: height } = tooltip;

		tooltip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - width - 20))}px`;
		tooltip.style.top = `${y > height + 16 ? y - height - 12 : y + 24}px`;
	}

	/** @param {number} node */
	zoom(node) {
		if (node === NO_NODE)
			return;
		this.view.focus = node;
		this.point(NO_NODE, 0, 0);
		this.refresh();
	}

	/** @returns {[string, string][]} words and their colours */
	legend() {
		const { palette } = this.graph;

		if (this.tree.data.differential)
			return [["more", palette.ofChange(1)], ["same", palette.ofChange(0)],
				["less", palette.ofChange(-1)], ["kernel (underlined)", palette.kernelMark]];
		return KINDS.filter((kind) => kind.name)
			.map((kind) => [kind.name, palette.ofKind(kind, "")]);
	}

	showFooter() {
		const { view } = this, whole = view.shown.weight[view.event];

		element("total").textContent = this.tree.data.differential ?
			view.describeChange(view.event) : view.describeTotal(view.event);
		element("matched").textContent = view.matches ?
			`${formatShare(view.matchedWeight(), whole)} matched` : "";
		element("legend").replaceChildren(...this.legend().flatMap(([word, colour]) => {
			const swatch = document.createElement("i");

			swatch.style.background = colour;
			return [swatch, word];
		}));
	}

	refresh() {
		element("reset").disabled = this.view.focus === this.view.event;
		this.showFooter();
		this.graph.layOut();
	}
}

/** @param {Tree} tree @returns {string[]} a sentence for each thing that cannot be shown */
function findGaps(tree) {
	if (!tree.events.length)
		return ["There are no events."];
	if (!tree.data.differential)
		return [];

	const sides = [NEW, BASELINE].map((side) => new Totals(tree, side, ALL_THREADS));

	return tree.events.filter((event) => sides.some((totals) => !totals.count[event]))
		.map((event) => `Only one side has ${tree.name(event)}.`);
}

function main() {
	/** @type {Data} */
	const data = JSON.parse(element("data").textContent);
	const tree = new Tree(data);
	const caveats = [...findGaps(tree), ...data.caveats];

	element("title").textContent = document.title;
	element("caveats").textContent = caveats.join(" ");
	element("caveats").hidden = !caveats.length;
	if (data.sums.length)
		new Page(tree);
}

main();
