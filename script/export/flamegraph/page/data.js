// Reads what flamegraph.c writes.

/**
 * The long lists are flat, with a fixed number of items to a row.
 *
 * @typedef {object} Data
 * @property {boolean} differential
 * @property {number} runs
 * @property {number} baselineRuns
 * @property {string[]} timedEvents those whose weights are nanoseconds
 * @property {string[]} caveats
 * @property {string[]} threads
 * @property {string[]} modules
 * @property {(string|number)[]} names text, kind, module (from 1; 0 for none)
 * @property {Int32Array} nodes how far back the parent is (0 for an event), name; depth first
 * @property {Float64Array} sums node, thread, side, count, weight
 * @property {TimelineData} [timeline] a differential page has none
 */

/**
 * Times are nanoseconds after the start of their run.
 *
 * @typedef {object} TimelineData
 * @property {number} width of a bucket
 * @property {number} first
 * @property {number} last
 * @property {string[]} labels of states and spans
 * @property {Float64Array} cells see timeline/cells.js
 * @property {boolean} readOnce there are function calls, but the slowest could not be looked for
 * @property {number} spanCount
 * @property {number} spansUnmatched
 * @property {number} spansLost
 * @property {SlowSpan[]} slowest
 */

/**
 * @typedef {object} SlowSpan
 * @property {string} name
 * @property {number} thread
 * @property {number} time
 * @property {number} duration
 * @property {string[]} events its start and any end, with their arguments
 * @property {number[]} [states] running, runnable, blocked, unknown; empty without --sched
 * @property {PathLine[]} [path] missing if it covers too many events
 */

/**
 * @typedef {object} PathLine
 * @property {number} depth
 * @property {number} duration
 * @property {string} state
 * @property {string} thread
 * @property {string} text
 */

/** @param {string} base64 of gzip */
async function inflate(base64) {
	const text = atob(base64), bytes = new Uint8Array(text.length);

	for (let i = 0; i < text.length; i++)
		bytes[i] = text.charCodeAt(i);

	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));

	return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** A packed_table of data.h, row by row.
 * @template {Int32Array|Float64Array} List
 * @param {string} packed @param {new (size: number) => List} ListType */
async function unpack(packed, ListType) {
	const bytes = await inflate(packed);
	let at = 0;

	// Bit operators would cut a number to 32 bits.
	function next() {
		const negative = bytes[at] & 1;
		let value = (bytes[at] & 127) >> 1;

		for (let scale = 64; bytes[at++] > 127; scale *= 128)
			value += (bytes[at] & 127) * scale;
		return negative ? -value - 1 : value;
	}

	const rows = next(), columns = next(), list = new ListType(rows * columns);

	for (let column = 0; column < columns; column++) {
		const differenced = next();

		for (let i = column, value = 0; i < list.length; i += columns)
			list[i] = value = differenced ? value + next() : next();
	}
	return list;
}

/** @returns {Promise<Data>} */
export async function loadData() {
	const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
	const [nodes, sums, cells] = await Promise.all([
		unpack(data.nodes, Int32Array),
		unpack(data.sums, Float64Array),
		data.timeline && unpack(data.timeline.cells, Float64Array),
	]);

	return { ...data, nodes, sums, timeline: data.timeline && { ...data.timeline, cells } };
}
