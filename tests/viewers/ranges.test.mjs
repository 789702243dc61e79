// A range of the page's timeline has the figures of kt-report --time, to the nanosecond.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { Browser, forge, root, shell } from "./support.mjs";

const browser = await Browser.start();

after(() => browser.stop());

const RUN = "run events=cpu-clock/clock,sched/sched,syscalls/syscalls";
const MS = 1e6;

async function show(options = "") {
	shell(`kt-script --format html -o page.html ${options} 2>errors`);
	await browser.open("page.html");
}

function report(options) {
	return JSON.parse(shell(`kt-report --format json ${options} 2>errors`));
}

function timelineFacts() {
	return JSON.parse(/json">(.*?)<\/script/s.exec(fs.readFileSync("page.html"))[1]).timeline;
}

/** Runs in the page: "TID WHAT" and its figure, for all that a range has. */
async function figuresInPage(range) {
	const [{ loadData }, { Tree }, { Lanes, STATES }, { sumsInRange }] = await Promise.all(
		["data", "tree", "timeline/lanes", "timeline/range"].map((name) => import(`kt/${name}.js`)));
	const { tree, lanes } = window.loaded ??= await loadData().then((data) => new Tree(data))
		.then((made) => ({ tree: made, lanes: new Lanes(made, made.data.timeline) }));
	const sums = sumsInRange(tree.data, range), figures = {};
	const add = (thread, what, value) => {
		const key = `${/\/(-?\d+)[^/]*$/.exec(tree.data.threads[thread])[1]} ${what}`;

		if (value)
			figures[key] = (figures[key] ?? 0) + value;
	};

	for (let at = 0; at < sums.length; at += 5) {
		const event = tree.nodeName(tree.events.findLast((node) => node <= sums[at]));

		add(sums[at + 1], `${event} count`, sums[at + 3]);
		add(sums[at + 1], `${event} weight`, event === "syscalls" ? 0 : sums[at + 4]);
	}
	for (const lane of lanes.list)
		["running", "runnable", "blocked"].forEach((state, i) =>
			add(lane.thread, state, lanes.timeInState(lane, STATES[i], range)));
	return figures;
}

function figuresInReport(options) {
	const { events, syscalls = [] } = report(`-s tid --no-children -g none ${options}`);
	const figures = {};
	const add = (key, value) => value && (figures[key] = (figures[key] ?? 0) + value);

	for (const { name, rows } of events)
		for (const { tid, samples, period } of rows) {
			add(`${tid} ${name} count`, samples);
			add(`${tid} ${name} weight`, period);
		}
	for (const { tid, calls } of syscalls)
		add(`${tid} syscalls count`, calls);
	// Without --sched, running is an estimate from the samples, which the page has as they are.
	for (const row of report(`--states ${options}`).states)
		for (const state of row.runnable === null ? ["blocked"] : ["running", "runnable", "blocked"])
			add(`${row.tid} ${state}`, row[state]);
	return figures;
}

/** A seeded source of whole numbers below a bound. */
function makeRandom(seed) {
	return (bound) => Math.floor((seed = seed * 48271 % 2147483647) / 2147483647 * bound);
}

/** @returns {number} how many figures were compared */
async function checkRanges(input, rounds) {
	const { width, first, last } = timelineFacts(), random = makeRandom(7);
	const start = Math.max(0, Math.floor(first / width)), edges = Math.ceil(last / width) - start;
	let compared = 0;

	for (let round = 0; round < rounds; round++) {
		const from = round ? start + random(edges) : start;
		const length = round ? 1 + random(round % 3 ? edges : 3) : edges;
		const range = [from * width, (from + length) * width];
		const expected = figuresInReport(`${input} --time +${range[0]}ns,+${range[1]}ns`);

		assert.deepEqual(await browser.evaluate(figuresInPage, range), expected, `${input} ${range}`);
		compared += Object.keys(expected).length;
	}
	return compared;
}

test("ranges of recorded traces have the figures of kt-report --time", async () => {
	for (const name of ["waits", "syscalls", "functions", "samples"]) {
		const input = `-i ${root}/tests/golden/traces/${name}.kt`;

		await show(input);
		assert.ok(await checkRanges(input, 6) > 6, name);
	}
});

test("so have those of a trace that is thinned, and of a part of it", async () => {
	const random = makeRandom(1), lines = [RUN];
	/** Round times put events on the edges of buckets. */
	const time = (most) => `${(1 + random(most)) * [1, 1000][random(2)]}ns`;

	for (let i = 0; i < 25000; i++) {
		const task = `tid=${1 + i % 3}`, stack = `stack=main;f${random(4)}`;

		lines.push(`running ${task} for=${time(300)}`,
			`wait ${task} cause=lock blocked=${time(900)} runnable=${time(50)} ${stack} waker=9`,
			`hit event=2 tid=4 name=read for=${time(200)} ${stack}`,
			`hit event=0 ${task} at=${random(2500)}ms period=${1 + random(999)} n=1 ${stack}`,
			`hit event=0 ${task} at=${random(2500 * MS)}ns period=250000 ${stack}`,
			...[5, 6, 7].map((tid) => `running tid=${tid} for=${time(200)}`));
	}
	forge("trace.data", lines);
	await show();
	assert.ok(timelineFacts().width > 1000);
	assert.ok(await checkRanges("", 8) > 100);
	await show("--time +1000000123ns,+1500000456ns");
	assert.deepEqual(await browser.evaluate(figuresInPage, [0, 1200 * MS]),
		figuresInReport("--time +1000000123ns,+1200ms"));
});

test("off-CPU samples are clipped, and each run counts from its own start", async () => {
	const run = ["run events=cpu-clock/clock,offcpu-time/offcpu", ...[10, 20, 30].flatMap((at) => [
		`hit event=0 tid=1 at=${at + 1}ms period=1000000 stack=main`,
		`hit event=1 tid=1 at=${at + 9}ms period=7000000 stack=main;nap`,
	])];

	forge("trace.data", [...run, ...run]);
	await show();
	assert.ok(await checkRanges("", 6) > 6);
	assert.match(await browser.text("#thinning"), /Each run's time counts from its own start/);
});
