// kt's programs in a folder that is removed at the end, and a browser to look at their output.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const root = path.resolve(new URL("../..", import.meta.url).pathname);
export const build = path.resolve(process.env.KT_BUILD ?? `${root}/build`);
export const packages = `${build}/viewers/node_modules`;

const folder = fs.mkdtempSync(`${os.tmpdir()}/kt-viewers.`);

process.chdir(folder);
process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));

export function shell(command, input = "") {
	const env = { ...process.env, PATH: `${build}:${process.env.PATH}`, KT_CACHE_DIR: "cache" };

	return execFileSync("bash", ["--norc", "-euo", "pipefail", "-c", command],
		{ input, env, encoding: "utf8", maxBuffer: Infinity });
}

/** Lines in the language of tests/tools/forge.c, with | for its tab. */
export function forge(file, lines) {
	shell(`${build}/tools/forge >${file}`, lines.join("\n").replaceAll("|", "\t"));
}

/** How to start each browser so that it reaches for no network. */
const LAUNCH = {
	chromium: {
		browser: "chrome",
		pipe: true,
		args: [
			"--no-sandbox", "--disable-gpu", "--allow-file-access-from-files",
			"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
			"--enable-unsafe-swiftshader",
		],
	},
	firefox: {
		browser: "firefox",
		extraPrefsFirefox: {
			"network.dns.disabled": true,
			"network.captive-portal-service.enabled": false,
			"network.connectivity-service.enabled": false,
			"datareporting.policy.dataSubmissionEnabled": false,
			"datareporting.healthreport.uploadEnabled": false,
			"toolkit.telemetry.enabled": false,
			"dom.w3c_touch_events.enabled": 1,
			// After Back to a cached document, Puppeteer misses the end of the next load.
			"browser.sessionhistory.max_total_viewers": 0,
		},
	},
};

/** The browser that KT_BROWSER names, with one tab: Puppeteer's `page`. CHROMIUM and FIREFOX may
 * give the programs' paths. */
export class Browser {
	static program = process.env.KT_BROWSER ?? "chromium";
	errors = [];
	/** Those of the last page that was opened, but for data: URLs. */
	requests = [];

	static async start() {
		const { program } = Browser, browser = new Browser();
		const launched = await createRequire(`${packages}/`)("puppeteer-core").launch({
			...LAUNCH[program],
			executablePath: process.env[program.toUpperCase()] ??
				shell(`command -v ${program}-esr || command -v ${program}`).trim(),
			env: { ...process.env, HOME: folder },
			userDataDir: `${folder}/${program}`,
			timeout: 120000,
		});
		const page = browser.page = await launched.newPage();

		page.setDefaultTimeout(120000);
		page.on("pageerror", (error) => browser.errors.push(error.stack));
		page.on("console", (line) => line.type() === "error" && browser.errors.push(line.text()));
		page.on("request", (request) =>
			request.url().startsWith("data:") || browser.requests.push(request.url()));
		await browser.resize(1200, 500);
		return browser;
	}

	/** @param {string|Function} code an expression, or a function of the other arguments */
	evaluate(code, ...values) {
		return this.page.evaluate(code, ...values);
	}

	async until(expression) {
		for (let tries = 0; tries < 3000; tries++) {
			if (await this.evaluate(`Boolean(${expression})`).catch(() => false))
				return;
			await sleep(20);
		}
		throw new Error(`never true: ${expression}\n${this.errors.join("\n")}`);
	}

	painted() {
		return this.evaluate(
			"new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done())))");
	}

	/** Runs code that leaves the document, and waits until the next one is ready. */
	async #leave(navigate) {
		await this.evaluate("window.stale = true");
		this.errors = [];
		this.requests = [];
		await navigate();
		await this.ready();
	}

	async ready() {
		await this.until(`!window.stale && document.readyState === "complete" &&
			(!document.querySelector("#data") || "ready" in document.body.dataset)`);
		await this.painted();
	}

	/** A URL, or a file of the current folder, with or without a fragment. Always loads it anew. */
	async open(place) {
		const url = /^\w+:/.test(place) ? place : `file://${path.resolve(place)}`;

		if (url.includes("#"))
			await this.open("about:blank");
		await this.#leave(() => this.page.goto(url));
	}

	reload() {
		return this.#leave(() => this.page.reload());
	}

	/** Back for -1 and Forward for 1, to an entry with another address. */
	async go(step) {
		const address = await this.evaluate(`setTimeout(() => history.go(${step})), location.href`);

		await this.until(`location.href !== ${JSON.stringify(address)}`);
		await this.evaluate("window.stale = false");
		await this.ready();
	}

	async resize(width, height) {
		await this.page.setViewport({ width, height });
		await this.painted();
	}

	/** Firefox cannot be told this once it runs. */
	static canSetScheme = Browser.program === "chromium";

	async setScheme(value) {
		await this.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
		await this.painted();
	}

	/** @param {"mouseMoved"|"mousePressed"|"mouseReleased"} type */
	async mouse(type, x, y) {
		await this.page.mouse.move(x, y);
		if (type !== "mouseMoved")
			await this.page.mouse[type === "mousePressed" ? "down" : "up"]();
	}

	click(x, y) {
		return this.page.mouse.click(x, y);
	}

	async press(...keys) {
		for (const key of keys)
			await this.page.keyboard.press(key);
	}

	text(selector) {
		return this.evaluate((query) => document.querySelector(query).innerText, selector);
	}

	screenshot(file) {
		return this.page.screenshot({ path: file });
	}

	stop() {
		return this.page.browser().close();
	}
}
