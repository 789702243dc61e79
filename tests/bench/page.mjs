// page.mjs FILE ROUNDS: the median seconds until a page is drawn, and until a dragged range is.
import { Browser } from "../viewers/support.mjs";

const [file, rounds] = process.argv.slice(2);
const browser = await Browser.start(), opening = [], dragging = [];

const now = () => browser.evaluate("performance.now() / 1000");
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];

for (let round = 0; round < Number(rounds); round++) {
	await browser.open("about:blank");
	await browser.open(file);
	opening.push(await now());

	const y = await browser.evaluate(`document.querySelector("#lanes").getBoundingClientRect().y + 25`);

	await browser.mouse("mouseMoved", 500, y);
	await browser.mouse("mousePressed", 500, y);
	await browser.mouse("mouseMoved", 900, y);

	const start = await now();

	await browser.mouse("mouseReleased", 900, y);
	await browser.painted();
	dragging.push(await now() - start);
}
await browser.stop();
console.log(median(opening), median(dragging));
