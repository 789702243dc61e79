// The flame graph, driven by mouse and keys, and judged by its tooltips and pixels.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
	SMALL, START, boxOf, browser, choose, clickFrame, clickRow, colour, focused, place, rows, search, show,
	tooltip, view,
} from "./helpers.mjs";
import { Browser, forge, shell } from "../support.mjs";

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
	assert.deepEqual(browser.requests.filter((url) => !url.endsWith(".html")), []);
	shell("kt-script --format html -o a; kt-script --format flamegraph -o b; cmp a b");
});

test("a click zooms, Escape goes back, and keys do what the mouse does", async () => {
	await show(SMALL);
	await clickFrame(3, 0.9);
	assert.match(await tooltip(4, 0.05), /^vfs_write/);
	await browser.press("Escape");
	assert.match(await tooltip(4, 0.05), /^parse/);
	await browser.press("ArrowLeft", "Enter");
	assert.match(await tooltip(3, 0.05), /^render/);
});

test("search counts a stack once, and takes text or a pattern", async () => {
	await show(SMALL);

	const plain = await colour(3, 0.2);

	assert.equal(await search("parse"), "25.0% in 2 frames");
	assert.notDeepEqual(await colour(3, 0.2), plain);
	assert.equal(await search("operator["), "No match");
	assert.deepEqual(await colour(3, 0.2), plain);
	await browser.page.click("#regex");
	assert.equal(await browser.text("#matched"), "Not a regular expression");
	assert.equal(await search("^(parse|render)$"), "75.0% in 3 frames");
});

test("the kernel has its own colour, and names can be read in light and dark", {
	skip: !Browser.canSetScheme,
}, async () => {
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
	await view("table");
	await clickRow("functions", name);
	assert.equal(await browser.text("#function-name"), name);
	await browser.open(`${browser.page.url()}&thread=${encodeURIComponent(`?${name}`)}`);
	assert.ok((await browser.text("#caveats")).includes(`?${name}`));
	assert.equal(await browser.evaluate("document.querySelectorAll('img').length"), 0);
	assert.equal(await browser.evaluate("document.title"), `</title>${name}`);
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
	assert.equal(await search("7"), "20.5% in 52,062 frames");

	const drawn = await browser.evaluate("drawn");

	assert.ok(drawn > 1000 && drawn < 10000, `${drawn} frames were drawn`);
	await tooltip(2, 0.2);
	await tooltip(3, 0.9);
	assert.equal(await browser.evaluate("drawn"), drawn);
	for (const row of [3, 5, 7])
		await clickFrame(row, 0.99);
	assert.match(await tooltip(8, 0.5), /^leaf9\d{4}\n/);
	await view("inverted");
	assert.match(await browser.text("#matched"), /^20.5% in /);
	await view("table");
	assert.equal((await rows("functions")).length, 200);
});

test("a search is text unless it is said to be a pattern", async () => {
	await show([...START, "sample|0|994|main|return", "sample|0|6|[truncated]|deep"]);
	assert.equal(await search("[truncated]"), "0.6% in 1 frame");
	assert.equal(await search("[unknown]"), "No match");
});

test("a search's share and count are those of the zoom", async () => {
	await show([...START, "sample|0|10|a|hit", "sample|0|30|a|other", "sample|0|60|b|hit"]);
	assert.equal(await search("hit"), "70.0% in 2 frames");
	await clickFrame(2, 0.2);
	assert.equal(await browser.text("#matched"), "25.0% of the zoom in 1 frame");
	await clickFrame(3, 0.9);
	assert.equal(await browser.text("#matched"), "No match in the zoom");
});

test("a match far below a pixel is marked, and can be stepped to", async () => {
	await show([...START, "sample|0|500000|a", `sample|0|1|b${"|c".repeat(60)}|hit_small`,
		"sample|0|400000|d", "sample|0|100000|e|hit_large"]);

	const { width } = await boxOf("#canvas");

	assert.equal(await search("hit"), "10.0% in 2 frames");

	const [red, green, blue, alpha] = await colour(2, 0.5 + 1 / width);

	assert.ok(alpha === 255 && red > 3 * green && blue > 3 * green, `${[red, green, blue, alpha]}`);
	await browser.press("Enter");
	assert.equal(await browser.text("#name"), "hit_large");
	await browser.page.click("#next");
	assert.equal(await browser.text("#name"), "hit_small");
	assert.equal(await browser.text("#matched"), "10.0% in 2 frames (at 2)");

	const cursor = await boxOf("#cursor"), window = await boxOf("#scroller");

	assert.ok(cursor.width >= 3 && cursor.top >= window.top && cursor.bottom <= window.bottom);
	await browser.press("n");
	assert.equal(await browser.text("#name"), "hit_large");
	await browser.press("N");
	assert.equal(await browser.text("#name"), "hit_small");
});

test("a double click zooms to the frame that was clicked", async () => {
	await show([...START, "sample|0|50|a", "sample|0|25|b|c|d|e|f|g|h|i|j|k|l|m|n|o|p|q|r|s|t|u|v|w|x|y|z",
		"sample|0|25|zz"]);

	const [name] = (await tooltip(11, 0.6)).split("\n");

	await browser.page.mouse.click(...await place(11, 0.6), { count: 2 });
	assert.equal(name, "k");
	assert.equal(await browser.text("#name"), "k");
	assert.equal(await browser.evaluate("location.hash.split('.').length"), 11);
});

test("a tap shows a frame's figures, and a second one zooms", async () => {
	await show(SMALL);
	await browser.page.touchscreen.tap(...await place(3, 0.5));
	await browser.until("document.querySelector('#name').textContent === 'render'");
	assert.match(await browser.text("#figures"), /Total 50.0%: 2 µs in 1 event · Self 50.0%/);
	assert.equal(await browser.evaluate("location.hash"), "");
	await browser.page.touchscreen.tap(...await place(3, 0.5));
	await browser.until("location.hash.includes('zoom=')");
});

test("threads are listed with their times, and stay chosen when the event changes", async () => {
	const threads = () => browser.evaluate(() => [...document.querySelector("#thread").options]
		.map((option) => (option.selected ? "*" : "") + option.text));

	await show(SMALL);
	await choose("thread", "app 10/11");
	assert.deepEqual(await threads(),
		["all threads (2)", "app 10/10: 3 µs (75.0%)", "*app 10/11: 1 µs (25.0%)"]);
	assert.match(await tooltip(3, 0.1), /^write\n.*\nTotal 100.0%: 1 µs/);
	await choose("event", "faults");
	assert.deepEqual(await threads(), ["all threads (1)", "*app 10/11: 1 (100.0%)"]);
	assert.match(await tooltip(3, 0.1), /^touch\n.*\nTotal 100.0%: 1 event/);
	await choose("event", "cpu-clock");
	await choose("thread", "app 10/10");
	await choose("event", "faults");
	assert.equal((await threads()).at(-1), "*app 10/10: 0 (0.0%)");
	assert.equal(await browser.text("#total"), "0 events");
});

test("the keyboard's focus can be seen, and keeps its place", async () => {
	const ring = () => browser.evaluate(() => {
		const { outlineStyle, outlineWidth } = getComputedStyle(document.querySelector("#cursor"));

		return `${outlineStyle} ${outlineWidth}`;
	});
	const isAt = async (name) => assert.deepEqual(
		[await focused(), await browser.text("#name"), await ring()], ["canvas", name, "solid 3px"]);

	await show(SMALL);
	assert.match(await ring(), /^none/);
	await browser.page.focus("#regex");
	for (let stops = 0; stops < 20 && await focused() !== "canvas"; stops++)
		await browser.press("Tab");
	await isAt("cpu-clock");
	await browser.press("ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight", "Enter");
	await isAt("write");
	await browser.press("ArrowUp", "Escape");
	await isAt("vfs_write");
	await browser.press("ArrowDown", "Enter");
	await browser.page.focus("#reset");
	await browser.press("Enter");
	await isAt("write");
	await browser.press("ArrowLeft");
	await isAt("render");
});

test("a long name leaves room for the figures, and can be copied whole", async () => {
	const name = "template<a, b>::".repeat(60).slice(0, 955);

	await browser.resize(360, 600);
	await show([...START, `sample|0|1|${name}`]);
	await tooltip(2, 0.5);

	const box = await boxOf("#tooltip"), figures = await boxOf("#tooltip span");

	assert.ok(box.top >= 0 && box.left >= 0 && box.right <= 360 && box.bottom <= 600);
	assert.ok(figures.bottom <= box.bottom && figures.height > 40);
	assert.equal(await browser.evaluate("document.documentElement.scrollWidth"), 360);
	await clickFrame(2, 0.5);
	await browser.page.click("#copy");
	await browser.until("document.querySelector('#copy').textContent === 'Copied'");
	await browser.page.focus("#search");
	await browser.page.keyboard.down("Control");
	await browser.press("v");
	await browser.page.keyboard.up("Control");
	await browser.until("document.querySelector('#search').value");
	assert.equal(await browser.evaluate("document.querySelector('#search').value"), name);
	await browser.resize(1200, 500);
	await clickFrame(1, 0.5);
	assert.equal(await browser.text("#copy"), "Copy");
});

test("resizing keeps the scroll", async () => {
	await show([...START, `sample|0|1|${Array.from({ length: 200 }, (_, i) => `f${i}`).join("|")}`]);
	await browser.evaluate("document.querySelector('#scroller').scrollTop -= 18 * 100");
	await browser.painted();
	for (const [width, height] of [[1200, 500], [700, 900], [500, 600], [1200, 500]]) {
		await browser.resize(width, height);
		assert.match(await tooltip(2, width / 2000), /^f100\n/);
	}
});
