// The header's choices of view, event, thread, side and range. They only ever show the state.
import { element } from "kt/dom.js";
import { formatNumber, formatShare, formatTime } from "kt/format.js";
import { BASELINE, NEW } from "kt/profile.js";
import { changed } from "kt/state.js";
import { ALL_THREADS } from "kt/tree.js";

/** @import { Scene } from "kt/scene.js" */

const MOST_THREADS = 1000;

/** The chosen thread is listed even if it has none of the event. @param {Scene} scene */
function listThreads({ tree, profile, store }) {
	const chosen = tree.chosenThread(store.state), list = element("thread", HTMLSelectElement);
	const busiest = [...profile.threads].sort(([, a], [, b]) => Math.max(...b) - Math.max(...a));
	const listed = new Set(busiest.slice(0, MOST_THREADS).map(([thread]) => thread));
	const whole = busiest.reduce((sum, [, weights]) => sum + weights[NEW], 0);
	const all = `all threads (${formatNumber(busiest.length)}` +
		(busiest.length > MOST_THREADS ? "; the busiest are listed)" : ")");

	if (chosen !== ALL_THREADS)
		listed.add(chosen);
	list.replaceChildren(new Option(all, ""), ...[...listed].map((thread) => {
		const name = tree.data.threads[thread], weights = profile.threads.get(thread) ?? [0, 0];
		const cost = profile.differential ?
			`${profile.format(weights[BASELINE])} → ${profile.format(weights[NEW])}` :
			`${profile.format(weights[NEW])} (${formatShare(weights[NEW], whole)})`;

		return new Option(`${name}: ${cost}`, name, false, thread === chosen);
	}));
}

/** @param {Scene} scene */
export function mountControls(scene) {
	const { tree, store } = scene;
	const events = element("event", HTMLSelectElement), side = element("side", HTMLSelectElement);
	const threads = element("thread", HTMLSelectElement);
	const tabs = [...element("views").querySelectorAll("button")];

	for (const name of tree.events.map((event) => tree.nodeName(event)))
		events.add(new Option(name, name));
	events.onchange = () => store.set({ event: events.value });
	threads.onchange = () => store.set({ thread: threads.value });
	side.onchange = () => store.set({ side: side.value });
	for (const tab of tabs)
		tab.onclick = () => store.set({ view: tab.value });

	store.subscribe((state, before) => {
		const [from, to] = state.range ?? [0, 0];

		for (const tab of tabs)
			tab.ariaPressed = String(tab.value === scene.view);
		events.value = tree.nodeName(scene.profile.event);
		side.selectedIndex = scene.side;
		element("widths").hidden = !tree.data.differential || scene.view === "table";
		element("range").hidden = !state.range;
		element("range").textContent = `${formatTime(to - from)} from ${formatTime(from)} ✕`;
		element("reset", HTMLButtonElement).disabled = !scene.zoomed.depth;
		if (changed(state, before, "event", "thread", "range"))
			listThreads(scene);
	});
}
