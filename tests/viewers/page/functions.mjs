// The table of functions and the inverted graph, judged by kt-report.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
	START, browser, choose, clickFrame, clickRow, focused, rows, search, show, tooltip, view,
} from "./helpers.mjs";
import { forge, shell } from "../support.mjs";

const SPLIT = [...START, "sample|0|10|main|a|alloc", "sample|0|20|main|b|alloc", "sample|0|25|main|b",
	"sample|0|30|main|a|a|b|a|alloc", "sample|0|15|main|c"];

/** Stacks of a few names, so that they recurse in every way. */
function randomStacks(seed) {
	const random = (limit) => (seed = seed * 48271 % 0x7fffffff) % limit;
	const stack = () => Array.from({ length: 1 + random(9) }, () => `f${random(6)}`).join("|");

	return Array.from({ length: 300 }, () => `sample|0|${1 + random(50)}|${stack()}`);
}

function report(options) {
	return JSON.parse(shell(`kt-report -i trace.data --format json ${options}`));
}

/** A table's rows without their shares and modules, in a fixed order. */
async function weights(id) {
	return (await rows(id)).map((row) => row.replace(/[\d.]+% |,|\|app$/g, "")).sort();
}

test("functions, callers and callees are kt-report's, under recursion too", async () => {
	await show(["samples|cycles", "run|alpha", "task|1|1|one", ...randomStacks(1), "task|2|2|two",
		...randomStacks(2)]);
	await view("table");
	for (const [thread, filter] of [["", ""], ["two 2/2", "--tid 2"]]) {
		const functions = report(`-s sym ${filter}`).events[0].rows;

		await choose("thread", thread);
		assert.equal(functions.length, 6);
		assert.deepEqual(await weights("functions"),
			functions.map(({ period, children, sym }) => `${period}|${children}|${sym}`).sort());
		for (const name of ["f0", "f4"]) {
			const { focus } = report(`--focus ${name} ${filter}`);

			await clickRow("functions", name);
			for (const relation of ["caller", "callee"])
				assert.deepEqual(await weights(`${relation}s`), focus
					.filter((row) => row.relation === relation)
					.map((row) => `${row.period}|${row.sym}`).sort());
		}
	}
});

test("functions of one name in different modules have their own rows and callers", async () => {
	forge("trace.data", ["run events=cpu-clock/clock", "hit n=3 period=1 stack=main;/lib/a.so!init",
		"hit n=1 period=1 stack=main;load;/lib/b.so!init"]);
	shell("kt-script -i trace.data --format html -o namesakes.html");
	await browser.open("namesakes.html#view=table");
	assert.deepEqual((await rows("functions")).slice(0, 2),
		["75.00% 3 ns|75.00% 3 ns|init|a.so", "25.00% 1 ns|25.00% 1 ns|init|b.so"]);
	await browser.page.click("#functions tbody tr:nth-child(2)");
	await browser.reload();
	assert.deepEqual(await rows("callers"), ["25.00% 1 ns|load"]);
});

test("the table is sorted by any column, searched, and walked with the keys", async () => {
	const names = async () => (await rows("functions")).map((row) => row.split("|")[2]).join(" ");

	await show(SPLIT, "", "#view=table");
	assert.equal((await rows("functions"))[0], "60.00% 60 ns|60.00% 60 ns|alloc|app");
	assert.equal(await names(), "alloc b c main a");
	for (const [column, order] of [["total", "main b alloc a c"], ["total", "c a alloc b main"],
		["name", "a alloc b c main"]]) {
		await browser.page.click(`#functions th.${column}`);
		assert.equal(await names(), order);
	}
	assert.equal(await search("al"), "60.0% in 1 function");
	assert.equal(await names(), "alloc");
	await browser.press("Escape", "ArrowDown");
	assert.equal(await focused(), "alloc");
	assert.deepEqual(await rows("callers"), ["40.00% 40 ns|a", "20.00% 20 ns|b"]);
	await clickRow("callers", "a");
	assert.deepEqual(await rows("callees"), ["40.00% 40 ns|alloc", "30.00% 30 ns|a", "30.00% 30 ns|b"]);
	await browser.press("Escape");
	assert.equal(await focused(), "a");
});

test("events without a stack are in every view's total", async () => {
	const lines = [...START, "sample|0|30", "sample|0|70|main"];

	await show(lines, "", "#view=table");
	assert.deepEqual(await rows("functions"),
		["70.00% 70 ns|70.00% 70 ns|main|app", "30.00% 30 ns|30.00% 30 ns|[unknown]|"]);
	forge("base.data", lines);
	await show(lines, "--baseline base.data", "#view=inverted");
	assert.equal(await browser.text("#total"), "100 ns → 100 ns a run (+0.0%)");
});

test("a frame leads to its function, and a function to its frames", async () => {
	await show(SPLIT);
	await clickFrame(3, 0.1);
	await browser.page.click("#calls");
	assert.equal(await browser.text("#function-figures"),
		"app, user · Total 40.00%: 40 ns · Self 0.00%: 0 ns");
	await browser.page.click("#locate");
	assert.equal(await browser.text("#matched"), "40.0% in 3 frames");
});

test("the inverted graph joins a function's slivers, and leads to its callers", async () => {
	await show(SPLIT, "", "#view=inverted");
	assert.equal(await tooltip(1, 0.1), "alloc\napp, user\nSelf 60.0%: 60 ns in 3 events");
	assert.match(await tooltip(1, 0.7), /^b\n.*\nSelf 25.0%/);
	assert.equal(await tooltip(2, 0.1), "a\napp, user\nThrough this caller 40.0%: 40 ns in 2 events");
	assert.equal(await search("main"), "100.0% in 5 frames");
	assert.equal(await search("b"), "75.0% in 3 frames");
	await clickFrame(2, 0.1);
	assert.equal(await browser.text("#matched"), "75.0% of the zoom in 1 frame");
	await browser.press("n", "ArrowDown", "ArrowDown", "ArrowDown");
	assert.equal(await browser.text("#name"), "main");
});

test("a differential table has before, after and change, and a function that moved is not gone", async () => {
	const before = [...START, "sample|0|100|main|old|work", "sample|0|50|main|stays|work"];

	forge("base.data", [...before, ...before]);
	await show([...START, "sample|0|267|main|fresh|work", "sample|0|10|main|stays"], "--baseline base.data",
		"#side=baseline");
	assert.match(await tooltip(2, 0.1), /^old\n[^]*\(gone\)$/);
	assert.match(await tooltip(3, 0.1), /^work\n[^]*\(no longer here; the function in all: \+78.0%\)$/);
	await choose("side", "new");
	assert.match(await tooltip(3, 0.1), /^work\n[^]*\(not here before; the function in all: \+78.0%\)$/);
	await view("table");
	assert.deepEqual((await rows("functions")).slice(0, 2), [
		"work|150 ns|267 ns|+117 ns +78.0%|150 ns|267 ns|+117 ns +78.0%|app",
		"stays|0 ns|10 ns|+10 ns from 0|50 ns|10 ns|-40 ns -80.0%|app",
	]);
	await clickRow("functions", "work");
	assert.deepEqual(await rows("callers"), ["fresh|0 ns|267 ns|+267 ns new",
		"old|100 ns|0 ns|-100 ns gone", "stays|50 ns|0 ns|-50 ns -100.0%"]);
});
