# The recorder's memory while processes come and go. CHURN sets the seconds.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# Each round runs a binary that has never been seen, as a build machine does.
cat >churn.sh <<'END'
for ((tenth = 1, count = 0; tenth <= 10; tenth++)); do
	while ((SECONDS * 10 < tenth * $1)); do
		cp /bin/true fresh && echo $((++count)) >>fresh && ./fresh && rm fresh
	done
	awk '/^VmRSS/ { printf " %.1f", $2 / 1024 }' "/proc/$PPID/status"
done
echo " MiB, through $((3 * count)) processes in $1 s"
END
echo "resident after each tenth:$(kt-record -q -g -- bash churn.sh "${CHURN:-600}")"
