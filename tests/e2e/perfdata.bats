# Reading perf.data: files that the installed perf makes, and the public ones if they are there.
# shellcheck disable=SC2154 # bats sets $stderr
load common
load perf

PUBLIC=${PERF_DATA_DIR:-$ROOT/../shared/perf-data}

# record OPTION...: a copy of spin, with two threads.
record() {
	need_perf
	cp "$WORKLOADS/spin" .
	"${PERF_RECORD[@]}" -o perf.data "$@" -- ./spin 60 2
}

# reads_like_perf FILE
reads_like_perf() {
	perf_samples "$1" | own_names spin >expected
	kt_samples -i "$1" | own_names spin >actual
	agree expected actual
	grep -q ' parse' actual
}

report() {
	kt-report --format json "$@"
}

leads() {
	json_is "$1" ".events[0].rows[0].sym == \"$2\""
}

@test "samples, times, periods and stacks are perf's" {
	record -e cpu-clock -g
	reads_like_perf perf.data
	grep -q ' blend render work main$' actual
}

@test "several events, one with a fixed period" {
	record -e cpu-clock/period=1000000/ -e page-faults/period=1/ -e task-clock
	reads_like_perf perf.data
	json_is "$(report -i perf.data)" '.complete and [.events[].name] ==
		["cpu-clock/period=1000000/", "page-faults/period=1/", "task-clock"]'
}

@test "a group that its leader samples" {
	need_perf
	cp "$WORKLOADS/spin" .
	"${PERF_RECORD[@]}" -e '{cpu-clock,task-clock}:S' -- ./spin 60
	reads_like_perf perf.data
	grep -q task-clock actual
}

@test "a compressed file" {
	record -e cpu-clock -g -z -m 8
	reads_like_perf perf.data
}

@test "pipe mode, live and saved" {
	need_perf
	cp "$WORKLOADS/spin" .
	"${PERF_RECORD[@]}" -e cpu-clock -g -o- -- ./spin 60 2 | tee perf.data | report -i- --no-children >live
	reads_like_perf perf.data
	leads "$(<live)" parse
	[[ $(jq -c .events live) == "$(report -i perf.data --no-children | jq -c .events)" ]]
}

@test "file mode through a pipe" {
	record -e cpu-clock
	kt-script -i perf.data >expected
	# shellcheck disable=SC2002 # it has to be a pipe
	cat perf.data | kt-script -i- >actual
	agree expected actual
}

@test "DWARF stack dumps are unwound" {
	need_perf
	need gcc
	gcc -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -pthread \
		"$ROOT/tests/workloads/spin.c" -o spin
	"${PERF_RECORD[@]}" -e cpu-clock -F 1000 --call-graph dwarf -- ./spin 100
	reads_like_perf perf.data
	grep -q ' blend render work main$' actual
}

@test "tracepoints print from the formats in the file, in both modes" {
	need_perf
	need_root
	local events=(-e sched:sched_process_exec -e sched:sched_process_fork) file
	local loop='for i in 1 2 3 4 5 6; do /bin/true; done'
	with_tracefs "${PERF_RECORD[@]}" -o file.data "${events[@]}" -- sh -c "$loop"
	with_tracefs "${PERF_RECORD[@]}" -o- "${events[@]}" -- sh -c "$loop" >pipe.data
	for file in file.data pipe.data; do
		perf script -i $file -F tid,event,trace | tr -s ' ' >expected
		kt-script -i $file -F tid,event,trace | tr -s ' ' >actual
		agree expected actual
	done
}

@test "samples keep their cgroup" {
	need_perf
	need_root
	make_cgroup
	# shellcheck disable=SC2016 # for the inner shell
	"${PERF_RECORD[@]}" -e cpu-clock --all-cgroups -- \
		sh -c 'echo $$ >"$0/cgroup.procs"; exec "$1" 50' "$CGROUP_DIR" "$WORKLOADS/spin" ||
		skip "perf cannot record cgroups here"
	json_is "$(report -i perf.data --comm spin -s cgroup)" \
		"[.events[0].rows[].cgroup] == [\"$CGROUP\"]"
}

@test "names come only from the build that ran" {
	record -e cpu-clock
	need gcc
	mkdir -p "root$PWD"
	mv spin "root$PWD/spin"
	gcc -O2 -pthread -Dparse=decoy "$ROOT/tests/workloads/spin.c" -o spin
	run --separate-stderr -0 report -i perf.data
	leads "$output" '[unknown]'
	[[ $output != *decoy* && $stderr == *spin* ]]
	leads "$(report -i perf.data --symfs root)" parse
}

@test "perf's own cache of binaries is searched" {
	need_perf
	cp "$WORKLOADS/spin" .
	perf record -q --no-bpf-event -e cpu-clock -- ./spin 60
	rm spin
	leads "$(report -i perf.data)" parse
}

@test "without build-ids, names are said to be unverified" {
	record -e cpu-clock --no-buildid --no-buildid-mmap
	run --separate-stderr -0 report -i perf.data
	leads "$output" parse
	[[ $stderr == *unverified* ]]
}

@test "kernel names are for this kernel only" {
	need_perf
	need_root
	need python3
	"${PERF_RECORD[@]}" -e cpu-clock:k -- dd if=/dev/zero of=/dev/null bs=1M count=2000 status=none
	json_is "$(report -i perf.data)" '.events[0].rows[0] | .dso == "[kernel.kallsyms]" and
		.sym != "[unknown]"'
	python3 -c 'import sys
old = bytes.fromhex(sys.argv[1])
open("other.data", "wb").write(open("perf.data", "rb").read().replace(old, old[::-1]))' \
		"$(perf buildid-list -k -i perf.data)"
	json_is "$(report -i other.data --dso '[kernel.kallsyms]')" \
		'[.events[0].rows[].sym] | unique == ["[unknown]"]'
}

@test "without a build-id, kernel names are for this host and release only" {
	need_perf
	need_root
	"${PERF_RECORD[@]}" --no-buildid-mmap -e cpu-clock:k -o- -- \
		dd if=/dev/zero of=/dev/null bs=1M count=2000 status=none >perf.data
	run --separate-stderr -0 report -i perf.data
	json_is "$output" '.events[0].rows[0].sym != "[unknown]"'
	[[ $stderr == *kernel*unverified* ]]
	sed "s/$(uname -r)/$(uname -r | tr 0-9 1-90)/g" perf.data >other.data
	json_is "$(report -i other.data --dso '[kernel.kallsyms]')" \
		'[.events[0].rows[].sym] | unique == ["[unknown]"]'
}

is_larger() {
	(($(stat -c %s "$1") > $2))
}

@test "the file of a killed perf is read as far as it goes" {
	need_perf
	start "$WORKLOADS/spin" 100000
	eventually is_running "$PID" spin
	start "${PERF_RECORD[@]}" -e cpu-clock -m 1 -p "$PID"
	eventually is_larger perf.data 40000
	kill -KILL "$PID"
	wait "$PID" || true
	run --separate-stderr -3 report -i perf.data
	json_is "$output" '.complete == false and .events[0].name == "cpu-clock"'
	leads "$output" parse
	[[ $stderr == *'did not finish'* ]]
}

@test "a cut keeps the records before it, also in an archive" {
	record -e cpu-clock -g
	local size=$(($(stat -c %s perf.data) * 2 / 3))
	head -c $size perf.data >cut.data
	run --separate-stderr -3 report -i cut.data
	[[ $stderr =~ incomplete\ at\ byte\ ([0-9]+) ]]
	((BASH_REMATCH[1] <= size && BASH_REMATCH[1] > size - 2000))
	local samples
	samples=$(jq '.events[0].samples' <<<"$output")
	((samples > 10))
	run -3 kt-script -i cut.data --format kt -o trace.data
	run --separate-stderr -0 report
	json_is "$output" ".events[0].samples == $samples"
	[[ $stderr == *salvaged* ]]
}

@test "an archive is small and needs no binary" {
	record -e cpu-clock -g
	kt-script -i perf.data >expected
	kt-script -i perf.data --format kt -o trace.data
	rm spin
	kt-script >actual
	agree expected actual
	(($(stat -c %s trace.data) * 4 < $(stat -c %s perf.data)))
}

@test "a reader that stops early does not wait for the rest of a pipe" {
	need_perf
	"${PERF_RECORD[@]}" -e cpu-clock -m 1 -o- -- "$WORKLOADS/spin" 200 >perf.data
	mkfifo pipe
	start bash -c 'exec >pipe; cat perf.data; exec sleep 1000'
	run --separate-stderr -0 timeout 60 kt-script -i pipe --max-events 3
	((${#lines[@]} == 3))
}

@test "a folder from --threads, or a part of it, is refused, with a way out" {
	record -e cpu-clock --threads
	run -1 kt-report -i perf.data
	[[ $output == *'perf inject'* ]]
	run -1 kt-report -i perf.data/data
	[[ $output == *'perf inject'* ]]
	perf inject -i perf.data -o- >joined.data
	reads_like_perf joined.data
}

@test "the counts of perf stat record are refused, with a way out" {
	need_perf
	perf stat record -e task-clock -o perf.data true
	run -1 kt-report -i perf.data
	[[ $output == *'no samples; perf stat report reads it' ]]
	perf stat record -e task-clock true | cat >piped.data
	run -1 kt-script -i- <piped.data
	[[ $output == *'no samples; perf stat report reads it' ]]
}

@test "the public files give the counts in their tables" {
	[[ -d $PUBLIC ]] || skip "needs the public perf.data files in ../shared/perf-data"
	need zstd jq
	local path file loose
	for path in "$PUBLIC"/*.data.zst; do
		file=${path##*/}
		zstd -dc "$path" | report -i- -s comm >report.json
		# Where the file names no event, the modifiers in the table are perf's invention.
		loose=$(grep -c "^$file.*no-EVENT_DESC" "$PUBLIC/MANIFEST.tsv" || true)
		jq -r --arg file "$file" '.events[] | select(.samples > 0) |
			([$file, .name, .samples, .period] | @tsv),
			(.name as $name | .rows[] | [$file, $name, .comm, .samples] | @tsv)' \
			report.json >>actual
		grep -h "^$file" "$PUBLIC"/expected{,-comm}.tsv | if ((loose)); then
			sed 's/:HG\t/\t/'
		else
			cat
		fi >>expected
	done
	(($(wc -l <expected) == $(cat "$PUBLIC"/expected{,-comm}.tsv | wc -l) - 2))
	run -1 grep -vxFf actual expected
}
