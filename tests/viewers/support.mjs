// kt's programs in a folder that is removed at the end, and Chromium through its debugging pipe.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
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

	return execFileSync("bash", ["-euo", "pipefail", "-c", command],
		{ input, env, encoding: "utf8", maxBuffer: Infinity });
}

/** Lines in the language of tests/tools/forge.c, with | for its tab. */
export function forge(file, lines) {
	shell(`${build}/tools/forge >${file}`, lines.join("\n").replaceAll("|", "\t"));
}

export class Browser {
	#child;
	#waiting = new Map();
	#lastId = 0;
	#session;
	errors = [];
	requests = [];

	static async start() {
		const browser = new Browser();
		const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });

		browser.#session =
			(await browser.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
		for (const domain of ["Page", "Runtime", "Network", "Log"])
			await browser.send(`${domain}.enable`);
		await browser.resize(1200, 500);
		return browser;
	}

	constructor() {
		let text = "";

		this.#child = spawn(process.env.CHROMIUM ?? "chromium", [
			"--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
			"--remote-debugging-pipe", "--allow-file-access-from-files", "--no-first-run",
			"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
			"--enable-unsafe-swiftshader", `--user-data-dir=${folder}/chromium`,
		], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
		this.#child.stdio[4].setEncoding("utf8").on("data", (chunk) => {
			const messages = (text + chunk).split("\0");

			text = messages.pop();
			messages.forEach((message) => this.#receive(JSON.parse(message)));
		});
	}

	#receive({ id, result, error, method, params }) {
		if (id)
			this.#waiting.get(id)(error ? Promise.reject(new Error(error.message)) : result);
		else if (method === "Runtime.exceptionThrown")
			this.errors.push(params.exceptionDetails.exception?.description);
		else if (method === "Log.entryAdded" && params.entry.level === "error")
			this.errors.push(params.entry.text);
		else if (method === "Network.requestWillBeSent")
			this.requests.push(params.request.url);
	}

	send(method, params = {}) {
		const id = ++this.#lastId;

		this.#child.stdio[3].write(
			`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
		return new Promise((resolve) => this.#waiting.set(id, resolve));
	}

	async evaluate(expression) {
		const { result, exceptionDetails } = await this.send("Runtime.evaluate",
			{ expression, returnByValue: true, awaitPromise: true });

		if (exceptionDetails)
			throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
		return result.value;
	}

	async until(expression) {
		for (let tries = 0; tries < 1200; tries++) {
			if (await this.evaluate(`Boolean(${expression})`).catch(() => false))
				return;
			await sleep(50);
		}
		throw new Error(`never true: ${expression}\n${this.errors.join("\n")}`);
	}

	painted() {
		return this.evaluate(
			"new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
	}

	/** A URL, or a file of the current folder. */
	async open(place) {
		await this.evaluate("window.stale = true");
		this.errors = [];
		this.requests = [];
		await this.send("Page.navigate",
			{ url: place.includes("://") ? place : `file://${path.resolve(place)}` });
		await this.until("!window.stale && document.readyState === 'complete'");
		await this.until("!document.querySelector('#data') || 'ready' in document.body.dataset");
		await this.painted();
	}

	resize(width, height) {
		return this.send("Emulation.setDeviceMetricsOverride",
			{ width, height, deviceScaleFactor: 1, mobile: false });
	}

	async setScheme(value) {
		await this.send("Emulation.setEmulatedMedia",
			{ features: [{ name: "prefers-color-scheme", value }] });
		await this.painted();
	}

	async mouse(type, x, y) {
		const button = type === "mouseMoved" ? {} : { button: "left", clickCount: 1 };

		await this.send("Input.dispatchMouseEvent", { type, x, y, ...button });
	}

	async click(x, y) {
		await this.mouse("mousePressed", x, y);
		await this.mouse("mouseReleased", x, y);
	}

	async press(key) {
		await this.send("Input.dispatchKeyEvent", { type: "keyDown", key });
		await this.send("Input.dispatchKeyEvent", { type: "keyUp", key });
	}

	text(selector) {
		return this.evaluate(`document.querySelector(${JSON.stringify(selector)}).innerText`);
	}

	async screenshot(file) {
		fs.writeFileSync(file, (await this.send("Page.captureScreenshot")).data, "base64");
	}

	async stop() {
		this.#session = undefined;
		this.send("Browser.close");
		await once(this.#child, "exit");
	}
}
