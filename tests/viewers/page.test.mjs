// The page. The parts share one browser, which is slow to start.
import "./page/graph.mjs";
import "./page/functions.mjs";
import "./page/address.mjs";
import "./page/timeline.mjs";
