// What the tests of the page share: a browser, a small trace, and ways to use the page as people do.
import assert from "node:assert/strict";
import { after, afterEach } from "node:test";
import { Browser, forge, shell } from "../support.mjs";

export const browser = await Browser.start();

afterEach(() => assert.deepEqual(browser.errors, []));
after(() => browser.stop());

export const START = ["samples|cpu-clock", "run|alpha", "task|1|1|app"];
export const SMALL = [
	"samples|cpu-clock", "samples|faults", "run|alpha",
	"task|10|10|app", "sample|0|1000|main|parse|parse", "sample|0|2000|main|render",
	"task|10|11|app", "sample|0|1000|main|write|k:vfs_write", "sample|1|1|main|touch",
];

let pages = 0, moves = 0;

/** Each page has its own name, so that no test meets another's history. */
export async function show(lines, options = "", fragment = "") {
	const file = `page${++pages}.html`;

	forge("trace.data", lines);
	shell(`kt-script -i trace.data --format html -o ${file} ${options}`);
	await browser.open(file + fragment);
}

/** The middle of a row, counted from the root, at a share of the width. */
export function place(row, share) {
	return browser.evaluate((offset, x) => {
		const { left, width, top, bottom } = document.querySelector("#canvas").getBoundingClientRect();
		const inverted = location.hash.includes("view=inverted");

		return [left + width * x, inverted ? top + offset : bottom - offset].map(Math.round);
	}, 8 + 18 * row + 9, share);
}

export async function tooltip(row, share) {
	const [x, y] = await place(row, share);

	// Firefox reports no move to where the mouse already is.
	await browser.mouse("mouseMoved", x, y + (++moves % 2));
	return browser.evaluate(() => {
		const box = document.querySelector("#tooltip");

		return box.hidden ? "" : [...box.children].map((part) => part.textContent).join("\n");
	});
}

export async function clickFrame(row, share) {
	await browser.click(...await place(row, share));
}

/** Red, green, blue and alpha near the top of a row, where no name is written. */
export async function colour(row, share) {
	return browser.evaluate(([x, y]) => {
		const canvas = document.querySelector("#canvas"), { left, top } = canvas.getBoundingClientRect();

		return [...canvas.getContext("2d").getImageData(x - left, y - top - 7, 1, 1).data];
	}, await place(row, share));
}

export function choose(id, value) {
	return browser.page.select(`#${id}`, value);
}

export function view(name) {
	return browser.page.click(`#views [value=${name}]`);
}

/** Enters a search, and returns what the page says of it. */
export async function search(text) {
	await browser.page.focus("#regex");
	await browser.press("/");
	await browser.evaluate((whole) => document.execCommand("insertText", false, whole), text);
	return browser.text("#matched");
}

/** The rows of a table, with "|" between cells. */
export function rows(id) {
	return browser.evaluate((query) => [...document.querySelectorAll(query)]
		.map((row) => [...row.cells].map((cell) => cell.textContent).join("|")), `#${id} tbody tr`);
}

export function clickRow(id, name) {
	return browser.page.click(`#${id} td.name[title=${JSON.stringify(name)}]`);
}

export function focused() {
	return browser.evaluate(() =>
		document.activeElement.id || document.activeElement.querySelector(".name")?.textContent);
}

export function boxOf(selector) {
	return browser.evaluate((query) =>
		document.querySelector(query).getBoundingClientRect().toJSON(), selector);
}
