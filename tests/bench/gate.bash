# How often the gate is right on real recordings: 20 equal functions, 10 interleaved runs a side and
# a threshold of 5%. Each trial compares a baseline with itself run again, and with a build in
# which one function does 15% more work. TRIALS sets their number.
trials=${TRIALS:-20}
read -ra equal <<<"$(printf '%s ' 100{,,,,}{,,,})"
slower=(115 "${equal[@]:1}")

record() {
	kt-record -q --append -o "$1.data" -- "$WORKLOADS/phases" rounds "${@:2}"
}

for ((trial = 0; trial < trials; trial++)); do
	rm -f ./*.data
	for _ in {1..10}; do
		record equal "${equal[@]}"
		record base "${equal[@]}"
		record slower "${slower[@]}"
	done
	for build in equal slower; do
		kt-report -q --baseline base.data -i "$build.data" --fail-above 5 --format json \
			>>"$build.json" || (($? == 4 || $? == 5))
	done
done

# rates WHAT FILE
rates() {
	jq -rs --arg what "$1" '. as $all | $what + ": " + (["pass", "regression", "inconclusive"] |
		map(. as $v | "\($v) \(100 * ($all | map(select(.verdict == $v)) | length) / ($all | length) | round)%") |
		join(", ")) + " of \(length) trials"' "$2"
}

rates "equal builds" equal.json
rates "one function 15% slower" slower.json
jq -rs '[.[].rows[] | select(.high) | (.high - .low) / 2] | sort |
	"the 95% interval of a row is typically +-\(.[length / 2 | floor] * 10 | round / 10)% here"' equal.json
