# The size of the page and the time to open it: a compiler's samples, syscalls, and many threads.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# page WHAT [OPTION...]: exports trace.data.
page() {
	local what=$1 times opening dragging
	shift
	command time -f %M -o peak kt-script --format flamegraph -o page.html "$@"
	figure "$what: memory of the export" "$(calc "$(<peak) / 1024")" MiB
	figure "$what: the page" "$(calc "$(stat -c %s page.html) / 1e6")" MB
	times=$(KT_BUILD=$(dirname "$TOOLS") node "$(dirname "$0")/page.mjs" "$PWD/page.html" "$ROUNDS")
	read -r opening dragging <<<"$times"
	figure "$what: until it is drawn" "$opening" s
	figure "$what: narrowing to a range" "$dragging" s
}

if [[ ! -e $TOOLS/../viewers/installed ]]; then
	echo "skipped: needs what make test-browser installs"
	exit
fi

SAMPLES=600000
: >trace.data
count=0
while ((count < SAMPLES)); do
	kt-record -q -e cpu-clock -F 20000 -g -o part.data -- g++ -O2 -c "$SOURCES/heavy.cc" -o heavy.o
	count=$((count + $(kt-report -i part.data -s comm --format json | jq '.events[0].samples')))
	cat part.data >>trace.data
done
page "600,000 samples" --max-events $SAMPLES

if ((EUID != 0)); then
	echo "syscalls and threads skipped: needs root"
	exit
fi
kt-record -q --full -- dd if=/dev/zero of=/dev/null bs=1 count=1000000 status=none
page "2,000,000 syscalls" --span read..write
echo | kt-record -q --full -- "$WORKLOADS/threads" 5000 100 >/dev/null
page "5,000 threads"
