#!/usr/bin/env bats
# Planted causes on the real kernel: the first answer must be the planted one.
# shellcheck disable=SC2016 # jq's variables, and make's
load common

setup() {
	common_setup
	need_root
}

# The rows of --waits, less the time that other work on a busy machine took from the workload.
own_waits() {
	kt-report --waits --format json | jq '.waits | map(select(.cause != "run queue" and
		(.cause != "preempted" or .waker_comm == "hog" or .waker_comm == "victim")))'
}

@test "planted: a lock held across a sleep" {
	kt-record -q --full -- "$WORKLOADS/stalls" convoy 600
	json_is "$(own_waits)" '(.[0] | [.cause, .object, .sym, .waker_comm, .waker_sym]) ==
		["lock", "cache_lock", "lookup", "flusher", "flush_stats"] and
		any(.[]; .sym == "pool" and .idle and .threads == 6)'
	kt-report --summary | grep -q 'lock cache_lock  *in lookup  woken by flusher in flush_stats'
}

@test "planted: a CPU hog on the same core" {
	kt-record -q --sched -- "$WORKLOADS/stalls" hog 600
	json_is "$(own_waits)" '.[0] | .cause == "preempted" and .sym == "spinner" and
		([.comm, .waker_comm] | sort) == ["hog", "victim"]'
	json_is "$(kt-report --states --format json)" '.states[:2] |
		(map(.comm) | sort) == ["hog", "victim"] and all(.[]; .runnable > .running / 2)'
}

@test "planted: a slow fsync" {
	[[ $(stat -f -c %T .) =~ ext|xfs|btrfs ]] || skip "needs a folder on a disk"
	kt-record -q --full -- "$WORKLOADS/stalls" fsync 400
	json_is "$(own_waits)" 'map(select(.comm == "journal"))[0] |
		.cause == "disk" and (.object | endswith("/journal")) and (.idle | not)'
	json_is "$(kt-report --io --format json)" '.io[0] | (.path | endswith("/journal")) and
		.written == (.calls - 2) / 2 * 4194304 and .read == 0'
}

@test "planted: a serial step in make -j" {
	need make
	printf '%s\n' 'all: c d' 'c d: serial; sleep 0.2' 'serial: a b; sleep 0.8' 'a b:; sleep 0.2' >Makefile
	kt-record -q --sched -- env -u MAKEFLAGS make -s -j2
	json_is "$(kt-report --processes --format json)" '.processes | length == 6 and
		all(.[]; .status == 0) and .[0].argv == ["make", "-s", "-j2"] and
		(.[1:] | max_by(.alone) | .critical and .argv == ["sleep", "0.8"] and .wall >= 8e8)'
	kt-report --processes | grep -m 1 Critical: | grep -q 'alone for .*: sleep 0.8$'
}

@test "io: a copy counts at both ends, and a socket has its address" {
	need python3
	head -c 5000 /dev/zero >source
	kt-record -q --syscalls -- python3 -S -c 'import os, socket
server = socket.socket(socket.AF_UNIX); server.bind("door"); server.listen()
client = socket.socket(socket.AF_UNIX); client.connect("door")
os.sendfile(client.fileno(), os.open("source", os.O_RDONLY), 0, 5000)'
	json_is "$(kt-report --io --format json)" '.io |
		map(select(.path | endswith("/source")) | [.read, .written]) == [[5000, 0]] and
		(map(select(.address == "door") | .written) | sort) == [0, 5000]'
}
