// speedscope and Chromium's own trace engine read what kt-script writes of real recordings.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { Browser, build, packages, shell } from "./support.mjs";

const browser = await Browser.start();
const asRoot = { skip: process.getuid() !== 0 && "needs root" };

after(() => browser.stop());

/** The profile as speedscope understood it, from its own export. */
async function throughSpeedscope(file) {
	const base64 = fs.readFileSync(file, "base64");

	// This is how speedscope's own command hands it a file.
	fs.writeFileSync(`${file}.js`, `speedscope.loadFileFromBase64("${file}", "${base64}")`);
	await browser.open(`file://${packages}/speedscope/dist/release/index.html?${file}` +
		`#localProfilePath=${process.cwd()}/${file}.js`);
	await browser.until("document.body.innerText.includes('Left Heavy')");
	await browser.evaluate(`{
		URL.createObjectURL = (blob) => { window.saved = blob; return "#"; };
		[...document.querySelectorAll("div")].findLast((div) => /Export$/.test(div.innerText)).click();
	}`);
	await browser.until("window.saved");
	return JSON.parse(await browser.evaluate("saved.text()"));
}

function stacksOf({ shared, profiles: [{ events }] }) {
	const stack = [], weights = new Map();
	let last = 0;

	for (const { type, frame, at } of events) {
		if (stack.length && at > last)
			weights.set(stack.join(";"), (weights.get(stack.join(";")) ?? 0) + at - last);
		last = at;
		if (type === "O")
			stack.push(shared.frames[frame].name);
		else
			stack.pop();
	}
	return weights;
}

test("speedscope reads folded stacks, with every weight", async () => {
	shell(`kt-record -q -g ${build}/workloads/spin 100; kt-script --format folded -o folded.txt`);

	const read = [...stacksOf(await throughSpeedscope("folded.txt"))].map((pair) => pair.join(" "));

	assert.deepEqual(read.sort(), fs.readFileSync("folded.txt", "utf8").trim().split("\n").sort());
});

test("speedscope takes the text for perf script's", async () => {
	shell(`kt-record -q -g ${build}/workloads/spin 100; kt-script -o script.txt`);

	const stacks = [...stacksOf(await throughSpeedscope("script.txt")).keys()];

	assert.ok(stacks.some((stack) => stack.endsWith(";main;work;render;blend")), stacks.join("\n"));
});

test("Chromium's trace engine shows syscalls as slices with arguments", asRoot, async () => {
	shell(`kt-record -q --syscalls -e cpu-clock,sched:sched_process_exec -- \\
			sh -c 'echo hello >/dev/null; exec ${build}/workloads/spin 50 2'
		kt-script --format chrome -o trace.json`);

	const events = shell("kt-script --format jsonl").trim().split("\n").map((line) => JSON.parse(line));
	const trace = fs.readFileSync("trace.json", "utf8");

	await browser.open("devtools://devtools/bundled/devtools_app.html");

	const threads = await browser.evaluate(`(async () => {
		const { TraceModel, Handlers } = await import("./models/trace/trace.js");
		const model = TraceModel.Model.createWithAllHandlers();

		await model.parse(${trace}.traceEvents);
		return Handlers.Threads.threadsInTrace(model.parsedTrace().data ?? model.parsedTrace())
			.map(({ name, entries }) => ({ name, entries }));
	})()`);
	const slices = threads.flatMap((thread) => thread.entries).filter((entry) => entry.ph === "X");
	const write = slices.find((slice) => slice.name === "write");

	assert.deepEqual(threads.map((thread) => thread.name), ["spin", "spin"]);
	assert.equal(slices.length, events.filter((event) => event.type === "syscall").length);
	assert.deepEqual([write.args.buf, write.args.ret], ["hello\n", 6]);
	assert.equal(Math.round(write.dur * 1000), events.find((event) => event.event === "write").duration);
	assert.match(JSON.parse(trace).traceEvents
		.findLast((event) => event.ph === "i" && event.cat === "tracepoint").args.filename, /spin$/);
});
