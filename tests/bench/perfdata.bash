# Both tools read perf's own recording of two copies of busy.js.
# shellcheck source=common.bash
source "$BENCH/common.bash"

busy="node $SOURCES/busy.js ${BUSY_SECONDS:-15}"
perf record -q -N -F 20000 -g -o perf.data -- sh -c "$busy & $busy; wait" >/dev/null

versus "perf.data: report with call trees" "kt-report -i perf.data" "perf report --stdio"
versus "perf.data: flat report" "kt-report -i perf.data --no-children -g none" \
	"perf report --stdio --no-children -g none"
versus "perf.data: script text" "kt-script -i perf.data" "perf script"

kt-script -i perf.data --format kt -o archive.data 2>/dev/null
row "perf.data: size of an archive" MiB "$(calc "$(stat -c %s archive.data) / 2^20")" perf \
	"$(calc "$(stat -c %s perf.data) / 2^20")"
