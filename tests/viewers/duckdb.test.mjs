// Runs the commands and queries of docs/exports.md on the rotated files of two hosts.
import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { build, forge, packages, root, shell } from "./support.mjs";

const { DuckDBInstance } = createRequire(`${packages}/`)("@duckdb/node-api");
const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
const database = await instance.connect();
const manual = fs.readFileSync(`${root}/docs/exports.md`, "utf8");

function examples(language) {
	return [...manual.matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, "gm"))]
		.map((match) => match[1]);
}

async function query(sql) {
	return (await database.runAndReadAll(sql)).getRowObjectsJson();
}

test("bytes that are not UTF-8 and 64-bit numbers load", async () => {
	forge("odd.data", ["samples|cycles", "run|alpha", "task|1|1|\\xff\\x01",
		"sample|0|9007199254740993|main"]);
	shell("kt-script -i odd.data --format jsonl -o odd.jsonl");
	assert.deepEqual(await query("SELECT comm, period FROM 'odd.jsonl'"),
		[{ comm: "\uf7ff\x01", period: "9007199254740993" }]);
});

test("the manual's queries", { skip: process.getuid() !== 0 && "needs root" }, async () => {
	// Opening the FIFO takes until its writer comes.
	fs.writeFileSync("work.sh", `(sleep 0.2; : >slow) & read -r line <slow
		for i in $(seq 30); do rmdir missing 2>&-; done; ${build}/workloads/spin 100`);
	shell(`mkdir traces; mkfifo slow
		for host in alpha beta; do
			mkdir traces/$host
			unshare --uts sh -c "hostname $host
				kt-record -q --syscalls -e cpu-clock --switch-output=100ms \\
					-o traces/$host/day.data sh work.sh"
		done
		${examples("sh")[0]}`);

	const count = shell("wc -l <events.jsonl").trim();
	const [view, files, errors, functions, copy] = examples("sql");

	assert.deepEqual(await query("SELECT count(*) AS count FROM 'events.jsonl'"), [{ count }]);
	await query(view);
	assert.deepEqual(await query("SELECT DISTINCT host, run FROM events ORDER BY run"),
		[{ host: "alpha", run: 1 }, { host: "beta", run: 2 }]);
	assert.deepEqual((await query(files)).filter((row) => row.file === "slow")
		.map((row) => `${row.host} ${row.opens}`).sort(), ["alpha 2", "beta 2"]);

	const failed = (await query(errors)).find((row) => /^(rmdir|unlinkat)$/.test(row.event));

	assert.deepEqual([failed.errno, failed.errors, failed.hosts], ["2", "60", "2"]);
	assert.match(failed.cgroup, /^\//);
	assert.deepEqual((await query(functions)).filter((row) => row.sym === "parse")
		.map((row) => row.host).sort(), ["alpha", "beta"]);

	const totals = "SELECT host, count(*), sum(period), sum(duration), count(args->>'filename')";

	await query(copy);
	assert.deepEqual(await query(`${totals} FROM 'events.parquet/*/*.parquet' GROUP BY 1 ORDER BY 1`),
		await query(`${totals} FROM events GROUP BY 1 ORDER BY 1`));
});
