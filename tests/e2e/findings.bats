# Every input that fuzzing has ever found a fault with, kept in tests/fuzz/findings/TARGET/.
load common

@test "no kept finding crashes or hangs its target" {
	local file count=0
	for file in "$ROOT"/tests/fuzz/findings/*/*; do
		echo "$file"
		timeout 60 "$KT_BUILD/replay/$(basename "${file%/*}")" "$file" >/dev/null
		count=$((count + 1))
	done
	((count > 0))
}
