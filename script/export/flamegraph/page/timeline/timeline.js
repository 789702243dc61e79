// The timeline.

/** @import { Store } from "kt/state.js" */
/** @import { Tree } from "kt/tree.js" */

/** @type {(host: HTMLElement, store: Store, tree: Tree) => void} */
export const mountTimeline = () => {};
