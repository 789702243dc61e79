// The page's timeline, by mouse, keys and touch.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Browser, forge, root, shell } from "../support.mjs";
import { browser } from "./helpers.mjs";

const { page } = browser;
let pages = 0;

const MS = 1e6;

/** 100 ms. The server's second request waits for a lock, whose holder computes. */
const REQUESTS = [
	"run events=cpu-clock/clock,sched/sched,syscalls/syscalls",
	"running tid=1 comm=server at=0 for=20ms",
	"wait tid=1 comm=server cause=lock object=table_lock blocked=58ms runnable=2ms " +
		"stack=main;lookup waker=2 waker_comm=holder waker_stack=main;refill",
	"running tid=1 comm=server for=20ms",
	"running tid=2 comm=holder at=0 for=80ms",
	"wait tid=2 comm=holder cause=sleep blocked=20ms stack=main;rest",
	...[5, 15, 85, 95].map((at) =>
		`hit event=0 tid=1 comm=server at=${at}ms period=10000000 stack=main;serve`),
	...[5, 15, 25, 35, 45, 55, 65, 75].map((at) =>
		`hit event=0 tid=2 comm=holder at=${at}ms period=10000000 stack=main;refill;crunch`),
	...[[2, "getppid"], [6, "getpgid"], [10, "getppid"], [90, "getpgid"]].map(([at, name]) =>
		`hit event=2 tid=1 comm=server name=${name} at=${at}ms for=10us stack=main`),
	"hit event=2 tid=1 comm=server name=futex at=19ms for=62ms stack=main;lookup",
];
const SPAN = "--span getppid..getpgid";

async function show(options = "", fragment = "", lines = REQUESTS) {
	const file = `timeline${++pages}.html`;

	forge("trace.data", lines);
	shell(`kt-script --format html -o ${file} ${options}`);
	await browser.open(file + fragment);

	// The lanes become 1000 pixels wide, whatever the scroll bar takes.
	const bar = await browser.evaluate(
		`innerWidth - (document.querySelector("#lanes")?.clientWidth ?? innerWidth)`);

	await browser.resize(1222 + bar, 800);
}

/** In REQUESTS, the heights of the bands' middles, from the top of the canvas. */
const SERVER = { label: 60, states: 68, syscalls: 80, spans: 92 };
const HOLDER = { samples: 26, states: 38 };

/** A share of the time in sight, and a height on the canvas. */
function place(share, y) {
	return browser.evaluate((across, down) => {
		const { left, top } = document.querySelector("#lanes").getBoundingClientRect();

		return [left + 210 + 1000 * across, top + down].map(Math.round);
	}, share, y);
}

async function drag(from, to) {
	await browser.mouse("mousePressed", ...await place(from, HOLDER.states));
	await browser.mouse("mouseReleased", ...await place(to, HOLDER.states));
	await browser.painted();
}

async function tooltip(share, y) {
	await browser.mouse("mouseMoved", ...await place(share, y));
	return browser.text("#tooltip");
}

/** The name of the timeline's colour that a pixel has, or null. */
async function colour(share, y) {
	return browser.evaluate(([across], down) => {
		const canvas = document.querySelector("#lanes"), style = getComputedStyle(canvas);
		const [...channels] = canvas.getContext("2d").getImageData(across, down, 1, 1).data;
		const hex = `#${channels.slice(0, 3).map((n) => n.toString(16).padStart(2, "0")).join("")}`;

		return ["event", "running", "runnable", "blocked", "syscall", "slow"]
			.find((name) => style.getPropertyValue(`--${name}`) === hex) ?? null;
	}, await place(share, y), y);
}

function address(key) {
	return browser.evaluate((name) => new URLSearchParams(location.hash.slice(1)).get(name), key);
}

const pathIsShown = () => browser.evaluate(`!document.querySelector("#path").hidden`);

/** The page's share, thread and step of each line, and then kt-report's. */
async function bothPaths(options) {
	const shown = await browser.evaluate(() => [...document.querySelectorAll("#path tbody tr")]
		.map(({ cells: [, share, thread, step] }) => `${share.textContent} ${thread.textContent} ` +
			". ".repeat(step.style.getPropertyValue("--depth")) + step.textContent));
	const text = shell(`kt-report --slowest 1 ${options} 2>errors`).split("Critical path")[1];
	const expected = [...text.matchAll(/^[^#%]*? ([\d.]+%.*)$/gm)].map((match) => match[1]);

	assert.ok(expected.length);
	return [shown, expected].map((lines) => lines.map((line) => line.replace(/ +/g, " ").trim()));
}

test("a lane shows a thread's samples, states, syscalls, spans and wake-ups", async () => {
	await show(SPAN);
	for (const scheme of Browser.canSetScheme ? ["dark", "light"] : [null]) {
		if (scheme)
			await browser.setScheme(scheme);
		assert.deepEqual([
			await colour(0.1, SERVER.states), await colour(0.5, SERVER.states),
			await colour(0.79, SERVER.states), await colour(0.5, SERVER.syscalls),
			await colour(0.5, SERVER.spans), await colour(0.95, SERVER.spans),
			await colour(0.5, HOLDER.states), await colour(0.3, HOLDER.samples),
		], ["running", "blocked", "runnable", "syscall", "slow", null, "running", null]);
	}
	assert.match(await tooltip(0.5, SERVER.states),
		/server \d+\/1 at .*\nblocked: lock, woken by holder \d+\/2: 58 ms from 0.02 s$/);
	assert.match(await tooltip(0.5, SERVER.syscalls), /\nfutex: 62 ms from 0.019 s$/);
	assert.match(await tooltip(0.25, HOLDER.samples), /\n1 × cpu-clock in crunch$/);
	assert.match(await tooltip(-0.1, SERVER.label), /running 40 ms, runnable 2 ms, blocked 58 ms/);
	assert.match(await browser.text("#thinning"), /Buckets are 1 µs/);
});

test("a dragged range narrows the rest, and Back, Forward and reload keep it", async () => {
	await show();
	assert.equal(await browser.text("#total"), "120 ms in 12 events");
	await drag(0.6, 0.2);
	assert.equal(await address("range"), `${20 * MS}_${60 * MS}`);
	assert.equal(await browser.text("#total"), "40 ms in 4 events");
	assert.equal(await browser.text("#time-option"), "--time +0.02,+0.06");
	assert.match(await tooltip(-0.1, SERVER.label), /running 0 ns, runnable 0 ns, blocked 40 ms/);
	await browser.go(-1);
	assert.equal(await browser.text("#total"), "120 ms in 12 events");
	await browser.go(1);
	await browser.reload();
	assert.equal(await browser.text("#total"), "40 ms in 4 events");
	await page.click("#views [value=table]");
	assert.match(await browser.text("#functions"), /crunch/);
	assert.doesNotMatch(await browser.text("#functions"), /serve/);

	// After a zoom, the same pixels are other times.
	await page.click("#zoom-in");
	await drag(0.2, 0.6);
	assert.equal(await address("range"), `${35 * MS}_${55 * MS}`);
	await browser.click(...await place(-0.1, SERVER.label));
	assert.match(await address("thread"), /^server /);
});

test("a range in the address snaps to buckets, and one without events breaks nothing", async () => {
	await show("", "#range=1500_24999999");
	assert.equal(await address("range"), "1000_25000000");
	assert.equal(await browser.text("#total"), "50 ms in 5 events");
	await show("", "#range=900000000_950000000&span=nonsense");
	assert.match(await browser.text("#total"), /^0/);
	await show("--baseline trace.data", "#range=1000_2000");
	assert.equal(await address("range"), null);
});

test("a click on a slow span shows the lines of kt-report --span", async () => {
	await show(SPAN);
	await browser.click(...await place(0.5, SERVER.spans));
	assert.deepEqual(...await bothPaths(SPAN));
	assert.match(await browser.text("#path"), /lock table_lock in lookup[^]*running in crunch/);
	await browser.reload();
	assert.ok(await pathIsShown());
	await browser.press("Escape");
	assert.ok(!await pathIsShown());
	await browser.painted();
	await drag(0.01, 0.08);
	assert.match(await page.$eval("#slowest", (list) => list.textContent), /^1 slow span4 ms at/);
});

test("function calls are spans by themselves", async () => {
	const input = `-i ${root}/tests/golden/traces/functions.kt`;

	await show(input);
	await page.select("#slowest", await browser.evaluate(`document.querySelector("#slowest")[1].value`));
	assert.deepEqual(...await bothPaths(`${input} --span 'func:*'`));
	await show(`-i <(cat ${input.slice(3)})`);
	assert.match(await browser.text("#thinning"), /from a pipe those need --span/);
});

test("the keys move, choose a range and a thread, and show a path", async () => {
	await show(SPAN);
	await page.focus("#lanes");
	await browser.press("ArrowDown", ...Array(12).fill("ArrowRight"));
	assert.match(await browser.text("#tooltip"), /server .* at 0.024 s\nblocked: lock/);
	await page.keyboard.down("Shift");
	await browser.press(...Array(6).fill("ArrowRight"));
	await page.keyboard.up("Shift");
	assert.equal(await address("range"), `${24 * MS}_${36 * MS}`);
	assert.equal(await browser.text("#total"), "20 ms in 2 events");
	await browser.press("Enter");
	assert.ok(await pathIsShown());
	await browser.press("ArrowUp", "Enter");
	assert.match(await address("thread"), /^holder /);
	assert.equal(await browser.evaluate("document.activeElement.id"), "lanes");
	for (let step = 0; step < 3; step++)
		await browser.go(-1);
	assert.equal(await address("range"), null);
});

test("a finger drags a range, and a tap shows figures or a path", async () => {
	await show(SPAN);
	await page.touchscreen.tap(...await place(0.9, HOLDER.states));
	await browser.painted();
	assert.match(await browser.text("#tooltip"), /blocked: sleep: 20 ms/);
	assert.ok(await browser.evaluate(`!document.querySelector("#tooltip").hidden`));
	await page.touchscreen.touchStart(...await place(0.2, HOLDER.states));
	for (const share of [0.4, 0.6])
		await page.touchscreen.touchMove(...await place(share, HOLDER.states));
	await page.touchscreen.touchEnd();
	await browser.until(`location.hash.includes("range")`);
	assert.equal(await browser.text("#total"), "40 ms in 4 events");
	await page.touchscreen.tap(...await place(0.5, SERVER.spans));
	await browser.until(`!document.querySelector("#path").hidden`);
});

test("markup in a thread, a lock and a function stays text", async () => {
	const markup = encodeURIComponent("</script><u>x</u>");

	await show(SPAN, "", REQUESTS.map((line) => line.replace(/server|table_lock/g, markup)));
	await browser.click(...await place(0.5, SERVER.spans));
	await browser.painted();
	await tooltip(0.5, SERVER.states);
	assert.match(await browser.text("#path"), /lock <\/script><u>x<\/u> in lookup/);
	assert.equal(await browser.evaluate(`document.querySelector("u")`), null);
});
