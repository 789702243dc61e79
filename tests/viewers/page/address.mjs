// The view in the address: reload, Back, Forward and links.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SMALL, browser, choose, clickFrame, clickRow, show, view } from "./helpers.mjs";

/** What the controls say, and what is shown under them. */
function snapshot() {
	return browser.evaluate(() => {
		const all = (query) => [...document.querySelectorAll(query)]
			.filter((found) => found.checkVisibility());

		return {
			choices: all("header select, #search, [aria-pressed=true]").map((control) => control.value),
			text: all("#total, #matched, #functions, #function").map((part) => part.innerText),
			graph: all("#canvas").map((canvas) => canvas.toDataURL()),
		};
	});
}

test("every step survives Back, Forward, reload and a link", async () => {
	await show([...SMALL, "sample|1|2|main|map|touch"]);

	const seen = [await snapshot()], addresses = [];

	for (const step of [
		() => choose("event", "faults"),
		() => choose("thread", "app 10/11"),
		() => clickFrame(3, 0.1),
		() => browser.page.type("#search", "m|t"),
		() => browser.page.click("#regex"),
		() => view("inverted"),
		() => clickFrame(2, 0.9),
		() => view("table"),
		() => browser.page.click("#functions th.total"),
		() => clickRow("functions", "touch"),
	]) {
		await step();
		await browser.painted();
		seen.push(await snapshot());
		addresses[seen.length - 1] = await browser.evaluate("location.href");
		assert.notDeepEqual(seen.at(-1), seen.at(-2), String(step));
	}
	await browser.reload();
	for (let i = seen.length - 1; i > 0; i--) {
		assert.deepEqual(await snapshot(), seen[i], `back at ${i}`);
		await browser.go(-1);
	}
	assert.deepEqual(await snapshot(), seen[0]);
	for (let i = 1; i < seen.length; i++) {
		await browser.go(1);
		assert.deepEqual(await snapshot(), seen[i], `forward to ${i}`);
	}
	for (const i of [5, 7]) {
		await browser.open(addresses[i]);
		assert.deepEqual(await snapshot(), seen[i], `link to ${i}`);
	}
});

test("after leaving and coming back, the graph is that of the lists", async () => {
	await show(SMALL);
	await choose("event", "faults");
	await choose("thread", "app 10/11");

	const chosen = await snapshot();

	await browser.open("about:blank");
	await browser.go(-1);
	assert.deepEqual(await snapshot(), chosen);
	assert.equal(await browser.text("#total"), "1 event");
});

test("a link fits a page that was made again, and says what does not fit", async () => {
	await show(SMALL);
	await clickFrame(4, 0.9);
	await show([...SMALL, "sample|0|5000|aaa|bbb"], "", await browser.evaluate("location.hash"));
	assert.equal(await browser.text("#name"), "vfs_write");
	await show(SMALL, "", "#event=cycles&thread=x&zoom=%..&view=?&sort=-&range=5_x&function=0&side=baseline");
	assert.equal(await browser.text("#total"), "4 µs in 3 events");
	assert.equal(await browser.text("#caveats"), "The event in the address, cycles, is not in this page. " +
		"The thread in the address, x, is not in this page.");
});
