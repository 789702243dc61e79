# The memory of a flight recorder while processes come and go. CHURN sets the seconds.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

KEEP_MIB=4

# Each round runs a binary that has never been seen, as a build machine does. Each figure is the
# mean of a reading every second, since the recorder's memory swings with its segments.
cat >churn.sh <<'END'
exec 7<>idle
for ((tenth = 1, count = 0; tenth <= 10; tenth++)); do
	while ((SECONDS * 10 < tenth * $1)); do
		cp /bin/true fresh && echo $((++count)) >>fresh && ./fresh && rm fresh
		read -r -t 0.004 -u 7
		((SECONDS == last)) || { last=$SECONDS && grep ^VmRSS "/proc/$PPID/status"; }
	done >readings
	awk '{ sum += $2 } END { printf "%.1f ", sum / NR / 1024 }' readings
done
awk '/^VmHWM/ { printf "%.1f ", $2 / 1024 }' "/proc/$PPID/status"
echo $((3 * count))
END
mkfifo idle
read -ra found < <(kt-record -q -g --keep "${KEEP_MIB}M" -- bash churn.sh "${CHURN:-1200}")
wait $!
echo "resident in each tenth: ${found[*]:0:10} MiB, through ${found[11]} processes in ${CHURN:-1200} s"
figure "growth from the third tenth to the last" "$(calc "${found[9]} - ${found[2]}")" MiB
figure "peak beyond --keep's $KEEP_MIB MiB" "$(calc "${found[10]} - $KEEP_MIB")" MiB
figure "the last dump" "$(calc "$(stat -c %s trace.data) / 1048576")" MiB
awk "BEGIN { exit !(${found[10]} < $KEEP_MIB + 100) }" || echo "the peak is over the limit of 100 MiB"
