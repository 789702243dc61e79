# kt-script --format perf, checked by the installed perf.
# shellcheck disable=SC2154 # bats sets $stderr
load common
load perf

# record OPTION...: a copy of spin, with two threads.
record() {
	need_perf
	cp "$WORKLOADS/spin" .
	kt-record -q -e cpu-clock "$@" -- ./spin 60 2
}

@test "perf script shows the same samples, stacks and names" {
	record -g
	kt-script --format perf -o perf.data
	[[ $(stat -c %a perf.data) == 600 ]]
	kt_samples | own_names spin >expected
	perf_samples perf.data | own_names spin >actual
	agree expected actual
	grep -q ' blend render work main$' actual
	kt_samples | grep -o '([^ ]*)' | sort >expected
	perf_samples perf.data | grep -o '([^ ]*)' | sort >actual
	agree expected actual
}

@test "perf report has the same totals, from a file and a pipe, and no complaint" {
	record -e page-faults
	kt-report --format json -s comm | jq -r '.events[].rows[] | "\(.samples) \(.period) \(.comm)"' |
		sort >expected
	kt-script --format perf -o perf.data
	local options=(--stdio -q -F 'sample,period,comm')
	perf report "${options[@]}" 2>complaints | awk 'NF { print $1, $2, $3 }' | sort >actual
	diff expected actual
	kt-script --format perf | perf report -i- "${options[@]}" 2>>complaints |
		awk 'NF { print $1, $2, $3 }' | sort >actual
	diff expected actual
	[[ -s actual && ! -s complaints ]]
	perf report --header-only | grep -q "os release : $(uname -r)"
}

@test "kernel names travel in the file" {
	need_perf
	need_root
	kt-record -q -e cpu-clock:k -g -- dd if=/dev/zero of=/dev/null bs=64k count=30000 status=none
	kt-script --format perf | cat >perf.data
	kernel_frames() { grep -o ' [^ ]* (\[kernel.kallsyms\])' | sort; }
	kt_samples | kernel_frames >expected
	perf_samples perf.data | kernel_frames >actual
	agree expected actual
	grep -q vfs_read actual
	kt_samples -i perf.data | kernel_frames >actual
	agree expected actual
	perf report --stdio 2>complaints >/dev/null
	[[ ! -s complaints ]]
}

@test "a binary that is gone or rebuilt keeps its names, and never gets another's" {
	record -g
	need gcc
	gcc -O2 -pthread -Dparse=decoy "$ROOT/tests/workloads/spin.c" -o spin
	run -0 kt-script --format perf -o perf.data
	[[ $output == *perf.data.syms* ]]
	kt_samples | own_names spin >expected
	perf_samples perf.data | own_names spin >actual
	agree expected actual
	grep -q ' parse work' actual

	kt-script --format perf 2>said | perf script -i- >shown
	grep -q 'no names for.*spin' said
	grep -q spin shown
	run -1 grep decoy shown
}

@test "JIT code keeps its names" {
	need_perf
	need node
	kt-record -q -e cpu-clock -- node --perf-basic-prof -e '
		function hot(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x }
		while (process.cpuUsage().user < 300000) hot(1e6)'
	rm -f "/tmp/perf-$(kt-script --max-events 1 -F pid | tr -dc 0-9).map"
	kt-script --format perf -o perf.data
	kt_samples | grep -o ' [^ ]*hot [^(]*' >expected
	perf_samples perf.data | grep -o ' [^ ]*hot [^(]*' >actual
	agree expected actual
}

@test "a window of a trace has no mapping records, and still has its names" {
	record
	local start
	start=$(kt-script --ns -F time | sed -n '30s/[ :]//gp')
	kt-script --time "$start," --format perf -o perf.data
	kt_samples --time "$start," | own_names spin >expected
	perf_samples perf.data | own_names spin >actual
	agree expected actual
	grep -q ' parse' actual
}

@test "runs that go back in time keep their names" {
	record
	cp trace.data first.data
	cp spin other
	kt-record -q -e cpu-clock -- ./other 60
	kt-script -i trace.data -i first.data --format perf -o perf.data 2>said
	grep -q 'runs after the first' said
	kt_samples -i trace.data -i first.data | own_names spin >expected
	perf_samples perf.data | own_names spin >actual
	agree expected actual
}

@test "tracepoints print alike, from a file and a pipe" {
	need_perf
	need_root
	kt-record -q -e sched:sched_process_exec,sched:sched_process_fork,signal:signal_generate -- \
		sh -c 'for i in 1 2 3 4 5 6; do /bin/true; done'
	kt-script -F tid,event,trace | sed 's/  */ /g' >expected
	kt-script --format perf -o perf.data
	perf script -F trace:tid,event,trace | sed 's/  */ /g' >actual
	agree expected actual
	kt-script --format perf | perf script -i- -F trace:tid,event,trace | sed 's/  */ /g' >actual
	agree expected actual
}

@test "samples keep their cgroup" {
	need_perf
	need_root
	make_cgroup
	# shellcheck disable=SC2016 # for the inner shell
	kt-record -q -- sh -c 'echo $$ >"$0/cgroup.procs"; exec "$1" 50' "$CGROUP_DIR" "$WORKLOADS/spin"
	kt-script --format perf -o perf.data
	perf report --stdio -q -F comm,cgroup | grep -qx " *spin *$CGROUP *"
}

@test "syscalls are counted, and stderr says what is left out" {
	need_perf
	need_root
	kt-record -q --label a=b --syscalls=write -- dd if=/dev/zero of=/dev/null count=25 status=none
	run -0 kt-script --format perf -o perf.data
	[[ $output == *'cannot hold arguments'*'(25 left out)'* && $output == *labels* ]]
	(($(perf script -F event | grep -c write) == 25))
}

@test "kt reads back what it wrote" {
	record -g
	kt-script --format perf -o perf.data
	kt_samples | own_names spin >expected
	kt_samples -i perf.data | own_names spin >actual
	agree expected actual
}

@test "a failed write is reported" {
	record
	run -1 kt-script --format perf -o /dev/full
	[[ $output == *'No space left'* ]]
}

@test "a stack too deep for a record keeps its inner frames" {
	need perf
	# A pid that cannot exist: perf would enter the mount namespace of a live one.
	printf 'samples\tcpu-clock\nrun\thost\ntask\t5000000\t5000000\tapp\nsample\t0\t5%s\tk:leaf\n' \
		"$(seq -f $'\tf%g' 9000 | tr -d '\n')" | "$TOOLS/forge" >trace.data
	run -0 kt-script --format perf -o perf.data
	[[ $output == *'outer frames'*'(1 left out)'* ]]
	perf script --max-stack 16384 -F ip,sym | awk 'NF { print $2 }' >names
	[[ $(head -n 3 names | xargs) == 'leaf f9000 f8999' ]]
	(($(wc -l <names) > 8000))
}

@test "a link in the place of the stand-ins' folder is not followed" {
	printf 'samples\tcpu-clock\nrun\thost\ntask\t7\t7\tapp\nsample\t0\t5\tmain\n' |
		"$TOOLS/forge" >trace.data
	mkdir elsewhere
	ln -s elsewhere perf.data.syms
	run -1 kt-script --format perf -o perf.data
	[[ $output == *'cannot write'*perf.data.syms* && ! -e perf.data && -z $(ls elsewhere) ]]
}
