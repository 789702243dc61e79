# Loaded by every end-to-end test. Each test runs in an empty folder of its own, with the programs
# of $KT_BUILD first on PATH, and with no settings or cache but its own.
bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
KT_BUILD=${KT_BUILD:-$ROOT/build}
export ROOT WORKLOADS=$KT_BUILD/workloads TOOLS=$KT_BUILD/tools

common_setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir home
	export PATH=$KT_BUILD:$PATH HOME=$PWD/home KT_CACHE_DIR=$PWD/home/cache LC_ALL=C
	unset XDG_CACHE_HOME DEBUGINFOD_URLS
	# A sanitizer's finding must not pass for one of kt's own exit statuses.
	export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
	STARTED=() CGROUPS=() USER_DIR=
}

common_teardown() {
	local item
	for item in "${STARTED[@]}"; do
		kill -KILL "$item" 2>/dev/null || true
		wait "$item" 2>/dev/null || true
	done
	for item in "${CGROUPS[@]}"; do
		eventually rmdir "$item"
	done
	[[ -z $USER_DIR ]] || rm -rf "$USER_DIR"
}

setup() {
	common_setup
}

teardown() {
	common_teardown
}

need_root() {
	((EUID == 0)) || skip "needs root"
}

# need PROGRAM...
need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "needs $program"
	done
}

need_sampling() {
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)) ||
		skip "needs root, or kernel.perf_event_paranoid at 2 or less"
}

need_perfmon_to_suffice() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "here sampling takes CAP_SYS_ADMIN"
}

# For tests that read all processes' memory, or change the machine.
need_vm() {
	[[ -n ${KT_IN_VM:-} ]] || skip "runs only under make test-vm"
}

sanitized() {
	[[ $KT_BUILD == */asan ]]
}

# start COMMAND...: runs it in the background until the test ends, and sets $PID.
start() {
	"$@" 3>&- &
	PID=$!
	STARTED+=("$PID")
}

# eventually COMMAND...: retries for a minute, or for three under emulation.
eventually() {
	local patience=60
	[[ -z ${KT_IN_VM:-} ]] || patience=180
	local deadline=$((SECONDS + patience))
	while ((SECONDS < deadline)); do
		"$@" 2>/dev/null && return
		sleep 0.05
	done
	"$@"
}

# is_running PID NAME: whether the process has got as far as executing NAME.
is_running() {
	[[ $(<"/proc/$1/comm") == "$2" ]]
}

# json_is JSON FILTER: passes if jq finds FILTER true.
json_is() {
	jq -e "$2" <<<"$1" >/dev/null || {
		printf 'not true: %s\nof: %.3000s\n' "$2" "$1" >&2
		return 1
	}
}

# Makes a cgroup for this test. Sets $CGROUP to its path in the hierarchy, and $CGROUP_DIR.
make_cgroup() {
	local mount
	mount=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
	[[ -n $mount ]] || skip "needs cgroup v2"
	CGROUP=/kt-test-$$-${#CGROUPS[@]}
	CGROUP_DIR=$mount$CGROUP
	mkdir "$CGROUP_DIR"
	CGROUPS+=("$CGROUP_DIR")
}

# Moves to a folder that anyone can use, with copies of the programs and of the FILEs given.
enter_user_dir() {
	USER_DIR=$(mktemp -d /tmp/kt-test.XXXXXX)
	cp "$KT_BUILD"/kt-{record,report,script} "$@" "$USER_DIR"
	chmod -R a+rwX "$USER_DIR"
	cd "$USER_DIR" || return
}

# as_user COMMAND...: runs it as nobody, or as $USER_ID, after enter_user_dir.
as_user() {
	setpriv --reuid "${USER_ID:-65534}" --regid 65534 --clear-groups \
		env PATH="$USER_DIR:/usr/bin:/bin" HOME="$USER_DIR" KT_CACHE_DIR="$USER_DIR/cache" "$@"
}
