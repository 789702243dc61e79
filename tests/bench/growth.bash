# How the readers grow: ten times the stacks and symbols, and stacks of 2,000 frames.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# forge_random STACKS SYMBOLS DEPTH: a trace of distinct stacks, whose frames are drawn at random.
forge_random() {
	awk -v stacks="$1" -v symbols="$2" -v depth="$3" 'BEGIN {
		srand(1)
		print "samples\tcpu-clock\nrun\thost\ntask\t1\t1\tapp"
		for (i = 0; i < stacks; i++) {
			printf "sample\t0\t250000\tmain"
			for (j = 0; j < depth; j++)
				printf "\tfunction_number_%d", int(rand() * symbols)
			print ""
		}
	}' | "$TOOLS/forge"
}

forge_random 50000 100000 10 >usual.data
forge_random 500000 1000000 10 >large.data
forge_random 30 1000000 2000 >deep.data

# The traces differ by more than ten times, since a segment repeats fewer of a million names.
row "size of the trace, 50,000 stacks" MB "$(calc "$(stat -c %s usual.data) / 1e6")" \
	"ten times" "$(calc "$(stat -c %s large.data) / 1e6")"

# Ten short runs in a row meet as many changes in the machine's speed as a long one.
for reader in kt-report "kt-script --format "{folded,pprof,flamegraph}; do
	[[ $reader == kt-report ]] && rounds=$ROUNDS || rounds=$((3 * ROUNDS))
	ROUNDS=$rounds race "for _ in {1..10}; do $reader -i usual.data; done" \
		"command time -f %M -o peak $reader -i large.data"
	row "${reader##* }, 50,000 stacks" s "$(calc "${MEDIANS[0]} / 10")" "ten times" "${MEDIANS[1]}"
	figure "${reader##* }, peak memory at ten times" "$(calc "$(<peak) / 1024")" MiB
done
command time -f %M -o peak kt-report -i deep.data -g graph --format json >/dev/null
figure "peak memory of JSON chains, 2,000 frames" "$(calc "$(<peak) / 1024")" MiB
