# SDT probes beside bpftrace: the time that a hit adds, and the time to start and stop.
source "$(dirname "$0")/common.bash"
sdt=$WORKLOADS/sdt

if ((EUID != 0)) || ! command -v bpftrace >/dev/null; then
	echo "skipped: needs root and bpftrace"
	exit 0
fi
bpftrace --version

hits=300000
bare=() ours=() theirs=() counted=()
probe="usdt:$sdt/hits:test:hit"
for ((round = 0; round < ROUNDS; round++)); do
	bare+=("$("$sdt/hits" $hits)")
	ours+=("$(kt-record -q -e sdt_test:hit -- "$sdt/hits" $hits)")
	theirs+=("$(bpftrace -o printed -e "$probe { printf(\"%d %d\n\", arg0, arg1); }" \
		-c "$sdt/hits $hits" 2>/dev/null)")
	counted+=("$(bpftrace -o /dev/null -e "$probe { @ = count(); }" -c "$sdt/hits $hits")")
done
added() {
	calc "$(median "$@") - $(median "${bare[@]}")"
}
row "a hit, with its two arguments kept" ns "$(added "${ours[@]}")" bpftrace "$(added "${theirs[@]}")"
row "the same, against only counting it" ns "$(added "${ours[@]}")" bpftrace "$(added "${counted[@]}")"
echo "of $hits hits, kt kept $(kt-script | wc -l) and bpftrace $(grep -c '^1 ' printed)"

race "kt-record -e sdt_test:hit -- $sdt/hits 1" "bpftrace -e '$probe { @ = count(); }' -c '$sdt/hits 1'"
row "start and stop, 1 site" s "${MEDIANS[0]}" bpftrace "${MEDIANS[1]}"

race "kt-record -e sdt_test:site -- $sdt/sites" \
	"bpftrace -e 'usdt:$sdt/sites:test:site, usdt:$sdt/libsites.so:test:site { @ = count(); }' -c $sdt/sites"
row "start and stop, 40 sites" s "${MEDIANS[0]}" bpftrace "${MEDIANS[1]}"

race "kt-record -e sdt_test:site -- $sdt/many"
printf '%-44s kt %10.3f s\n' "start and stop, 500 sites" "${MEDIANS[0]}"
