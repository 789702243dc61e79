# The recorder's stages, on the kernel's records of a compiler: captured once, and replayed as fast
# as the pipeline takes them.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

REPEATS=20
STAGES=(drain order track unwind load encode compress)

ring=()
((EUID != 0)) || ring=(-m 16M)
perf record -q -N -z "${ring[@]}" --call-graph dwarf,32768 -e cpu-clock -F 4000 -o raw.perf -- \
	g++ -O2 -c "$SOURCES/heavy.cc" -o heavy.o
mapfile -t cpus < <(taskset -cp $$ | sed 's/.*: //' | tr , '\n' |
	awk -F- '{ for (cpu = $1; cpu <= $NF; cpu++) print cpu }')

# replay NAME CPUS WORKERS: adds a line of results to the file NAME.
replay() {
	taskset -c "$2" "$TOOLS/replay" raw.perf "$REPEATS" "$3" "$1.data" >>"$1"
}

# result NAME FIELD...: the median over the rounds of the sum of these fields.
result() {
	# shellcheck disable=SC2046 # one argument for each round
	median $(awk -v fields=" ${*:2} " '{
		sum = 0
		for (i = 1; i <= NF; i++)
			if (split($i, pair, "=") && index(fields, " " pair[1] " "))
				sum += pair[2]
		printf "%.0f\n", sum
	}' "$1")
}

for ((round = 0; round < ROUNDS; round++)); do
	replay unthreaded "${cpus[0]}" 0
	replay one "${cpus[0]}" 1
	((${#cpus[@]} < 2)) || replay two "${cpus[0]},${cpus[1]}" 2
done
staged=two
[[ -e two ]] || staged=one

kt-script -i "$staged.data" --format jsonl --max-events 20000 |
	jq -nr '[inputs | .stack // empty | length] | add / length' >depth
figure "frames in a sample" "$(<depth)" "of $(result "$staged" samples) samples"
for stage in "${STAGES[@]}"; do
	figure "$stage" "$(calc "$(result "$staged" "$stage") / 1e3")" "us of CPU time a sample"
done
serial=$(calc "$(result "$staged" order track encode) / 1e3")
figure "serial: order, track, encode" "$serial" "us (target: at most 2.5)"
row "the same, against all stages on one thread" us "$serial" "one thread" \
	"$(calc "$(result unthreaded order track encode) / 1e3")"
for cores in 64 256; do
	figure "the rate that this allows $cores busy cores" "$(calc "1e6 / $serial / $cores")" Hz
done
if [[ $staged == two ]]; then
	row "two cores against one (target: 1.7x)" s "$(calc "$(result two wall) / 1e9")" "one core" \
		"$(calc "$(result one wall) / 1e9")"
	row "the same, against one thread" s "$(calc "$(result two wall) / 1e9")" "one thread" \
		"$(calc "$(result unthreaded wall) / 1e9")"
	cmp <(kt-report -i one.data -q) <(kt-report -i two.data -q)
fi
