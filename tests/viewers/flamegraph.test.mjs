// The flame graph, driven by mouse and keys, and judged by its tooltips and pixels.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Browser, forge, shell } from "./support.mjs";

const browser = await Browser.start();

after(() => browser.stop());

const SMALL = [
	"samples|cpu-clock", "samples|faults", "run|alpha",
	"task|10|10|app", "sample|0|1000|main|parse|parse", "sample|0|2000|main|render",
	"task|10|11|app", "sample|0|1000|main|write|k:vfs_write", "sample|1|1|main|touch",
];

async function show(lines, options = "") {
	forge("trace.data", lines);
	shell(`kt-script --format flamegraph -o flame.html ${options}`);
	await browser.open("flame.html");
}

/** The middle of a row, counted from the bottom, at a share of the width. */
function place(row, share) {
	return browser.evaluate(`(({ left, width, bottom }) =>
		[left + width * ${share}, bottom - 8 - 18 * ${row} - 9]
	)(document.querySelector("#canvas").getBoundingClientRect())`);
}

async function tooltip(row, share) {
	await browser.mouse("mouseMoved", ...await place(row, share));
	return browser.evaluate(`((tip) => tip.hidden ? "" : tip.innerText)(
		document.getElementById("tooltip"))`);
}

function colour(row, share) {
	return browser.evaluate(`((canvas) => [...canvas.getContext("2d").getImageData(
		canvas.width * ${share}, canvas.height - 8 - 18 * ${row} - 9, 1, 1).data]
	)(document.querySelector("#canvas"))`);
}

function choose(id, label) {
	return browser.evaluate(`((list) => {
		list.value = [...list.options].find((option) => option.text.startsWith("${label}")).value;
		list.dispatchEvent(new Event("change"));
	})(document.getElementById("${id}"))`);
}

async function search(text) {
	await browser.press("/");
	await browser.evaluate(`document.getElementById("search").select()`);
	await browser.send("Input.insertText", { text });
	return browser.text("#matched");
}

function contrast(...colours) {
	const linear = (value) => ((value / 255 + 0.055) / 1.055) ** 2.4;
	const [a, b] = colours.map(([red, green, blue]) =>
		0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05);

	return Math.max(a / b, b / a);
}

test("tooltips give each frame's numbers, and nothing else is loaded", async () => {
	await show(SMALL);
	assert.equal(await browser.text("#total"), "4 µs in 3 events");
	assert.equal(await tooltip(3, 0.5),
		"render\napp, user\nTotal 50.0%: 2 µs in 1 event\nSelf 50.0%: 2 µs");
	assert.match(await tooltip(4, 0.9), /^vfs_write\n.*kernel\nTotal 25.0%/);
	assert.equal(await tooltip(4, 0.5), "");
	assert.equal(browser.requests.filter((url) => !url.startsWith("data:")).length, 1);
	assert.deepEqual(browser.errors, []);
});

test("a click zooms, Escape goes back, and keys do what the mouse does", async () => {
	await show(SMALL);
	await browser.click(...await place(3, 0.9));
	assert.match(await tooltip(4, 0.05), /^vfs_write/);
	await browser.press("Escape");
	assert.match(await tooltip(4, 0.05), /^parse/);
	for (const key of ["ArrowLeft", "Enter"])
		await browser.press(key);
	assert.match(await tooltip(3, 0.05), /^render/);
});

test("search counts a stack once, and takes text or a pattern", async () => {
	await show(SMALL);

	const plain = await colour(3, 0.2);

	assert.equal(await search("parse"), "25.0% in 2 frames");
	assert.notDeepEqual(await colour(3, 0.2), plain);
	assert.equal(await search("operator["), "No match");
	assert.deepEqual(await colour(3, 0.2), plain);
});

test("an event and a thread can be chosen", async () => {
	await show(SMALL);
	await choose("thread", "app 10/11");
	assert.match(await tooltip(3, 0.1), /^write\n.*\nTotal 100.0%: 1 µs/);
	await choose("event", "faults");
	assert.match(await tooltip(3, 0.1), /^touch\n.*\nTotal 100.0%: 1 event/);
});

test("the kernel has its own colour, and names can be read in light and dark", async () => {
	await show(SMALL);
	for (const [scheme, ink] of [["dark", [247, 249, 251]], ["light", [20, 23, 28]]]) {
		await browser.setScheme(scheme);

		const user = await colour(3, 0.95), kernel = await colour(4, 0.95);

		assert.ok(user[0] > user[2] && kernel[2] > kernel[0]);
		for (const fill of [user, kernel, await colour(1, 0.95)])
			assert.ok(contrast(fill, ink) >= 4.5, `${fill} in ${scheme}`);
	}
});

test("markup in names stays text", async () => {
	const name = "</script><!--<script><img src=x onerror=document.title=1>&amp;@JS@";

	await show([`samples|${name}`, "run|alpha", `task|1|1|${name}`, `sample|0|1|${name}`],
		`--title '</title>${name}'`);
	for (const row of [0, 1, 2])
		assert.equal((await tooltip(row, 0.5)).split("\n")[0], name);
	assert.equal(await browser.text("h1"), `</title>${name}`);
	assert.equal(await browser.evaluate("document.querySelectorAll('img, script').length"), 3);
	assert.deepEqual(browser.errors, []);
});

test("a differential graph compares means, across renames", async () => {
	const run = ["samples|cpu-clock", "run|alpha", "task|1|1|old",
		"sample|0|1000|main|a_slower", "sample|0|2000|main|b_faster",
		"sample|0|1000|main|c_same.isra.0", "sample|0|1000|main|d_gone"];

	forge("base.data", [...run, ...run]);
	await show(["samples|cpu-clock", "run|alpha", "task|2|2|new", "sample|0|2000|main|a_slower",
		"sample|0|1000|main|b_faster", "sample|0|1000|main|c_same"], "--baseline base.data");
	assert.equal(await browser.text("#total"), "5 µs → 4 µs a run (-20.0%)");
	assert.match(await tooltip(2, 0.4), /^a_slower[^]*\(\+100.0%\)$/);
	assert.match(await tooltip(2, 0.95), /^c_same\n[^]*\(\+0.0%\)$/);

	const [slower, faster, same] = [await colour(2, 0.4), await colour(2, 0.7), await colour(2, 0.95)];

	assert.ok(slower[0] > slower[2] && faster[2] > faster[0] && same[0] === same[2]);
	await choose("side", "baseline");
	assert.match(await tooltip(2, 0.95), /^d_gone[^]*\(gone\)$/);
});

test("loss and emptiness are stated", async () => {
	await show(["samples|cpu-clock", "run|alpha", "lost|3"]);
	assert.equal(await browser.text("#caveats"),
		"There are no events. 3 events were lost while recording.");
	forge("base.data", SMALL);
	await show(["samples|cpu-clock", "run|alpha", "sample|0|1|main"], "--baseline base.data");
	assert.equal(await browser.text("#caveats"), "Only one side has faults.");
	assert.deepEqual(browser.errors, []);
});

test("of 100,000 stacks and one very deep, only what can be seen is drawn", async () => {
	const lines = ["samples|cycles", "run|alpha", "task|1|1|app",
		`sample|0|100000${"|again".repeat(5000)}`];

	for (let i = 0; i < 100000; i++)
		lines.push(`sample|0|1|main|${[...String(i).padStart(5, 0)].map((d) => `f${d}`).join("|")}|leaf${i}`);
	await show(lines);
	assert.equal(await browser.text("#total"), "200,000 in 100,001 events");
	await browser.evaluate(`{
		const { prototype } = CanvasRenderingContext2D, { fillRect } = prototype;
		window.drawn = 0;
		prototype.fillRect = function (...box) { drawn++; fillRect.apply(this, box); };
	}`);
	assert.equal(await search("f7"), "20.5% in 22,222 frames");

	const drawn = await browser.evaluate("drawn");

	assert.ok(drawn > 1000 && drawn < 5000, `${drawn} frames were drawn`);
	await tooltip(2, 0.2);
	await tooltip(3, 0.9);
	assert.equal(await browser.evaluate("drawn"), drawn);
	for (const row of [3, 5, 7])
		await browser.click(...await place(row, 0.99));
	assert.match(await tooltip(8, 0.5), /^leaf9\d{4}\n/);
	assert.deepEqual(browser.errors, []);
});
