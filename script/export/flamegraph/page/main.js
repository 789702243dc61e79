// Puts the page together. Traced text reaches it only as text nodes and on canvases.
import { mountCaveats } from "kt/caveats.js";
import { mountControls } from "kt/controls.js";
import { loadData } from "kt/data.js";
import { element } from "kt/dom.js";
import { mountFooter } from "kt/footer.js";
import { Graph } from "kt/graph.js";
import { mountKeys } from "kt/keys.js";
import { Scene } from "kt/scene.js";
import { SearchBox } from "kt/searchbox.js";
import { Store } from "kt/state.js";
import { Tables } from "kt/tables.js";
import { mountTimeline } from "kt/timeline/timeline.js";
import { Tree } from "kt/tree.js";

const tree = new Tree(await loadData()), store = new Store();

element("title").textContent = document.title;
mountCaveats(tree, store);
mountTimeline(element("timeline"), store, tree);
if (tree.events.length) {
	const scene = new Scene(tree, store);

	for (const id of ["controls", "footer"])
		element(id).hidden = false;
	mountControls(scene);
	mountFooter(scene);

	const graph = new Graph(scene);

	mountKeys(scene, graph, new Tables(scene), new SearchBox(scene, graph));
}
document.body.dataset.ready = "";
