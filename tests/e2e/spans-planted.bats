# Faults planted in real programs. The first answer of kt-report --span must be the planted one.
load common

setup() {
	common_setup
	need_root
	PORT=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
}

teardown() {
	# SIGQUIT lets the postmaster take its backends and its shared memory with it.
	if [[ -n ${POSTMASTER:-} ]]; then
		kill -QUIT "$POSTMASTER"
		wait "$POSTMASTER" || true
	fi
	common_teardown
}

# Whether a long wait has ended unseen. A sandbox's kernel may report no wake-up from a timer that
# interrupts one of the sandbox's own tasks.
lacks_a_wake_up() {
	kt-script --format jsonl --event wait |
		jq -se 'any(.blocked > 1e8 and (.unfinished | not) and .ended_by == null)' >/dev/null
}

# record_whole OPTION...: tries again after that, and after a loss, which no span crosses. Another
# user of BPF can make the kernel skip an event.
record_whole() {
	for _ in {1..5}; do
		kt-record -q --full "$@" >/dev/null
		[[ $(kt-report --format json | jq .lost) != 0 ]] || lacks_a_wake_up || break
	done
}

# explain SPAN OPTION...: sets $ROW to the first row, and checks that each of its paths adds up.
explain() {
	kt-report --span "$@"
	ROW=$(kt-report --format json --span "$@" | jq '.spans[0]')
	json_is "$ROW" '.slowest | length > 0 and all(.duration == ([.path[].duration] | add) and
		.duration == .running + .runnable + .blocked + .unknown)'
}

start_postgres() {
	local bin
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	[[ -x $bin/postgres ]] || skip "needs Debian's postgresql"
	enter_user_dir
	as_user "$bin/initdb" -D data -U kt -A trust --no-sync >/dev/null
	start setpriv --reuid 65534 --regid 65534 --clear-groups "$bin/postgres" -D data -p "$PORT" \
		-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c autovacuum=off \
		-c deadlock_timeout=300ms
	POSTMASTER=$PID
	export PATH=$PATH:$bin PGHOST=127.0.0.1 PGPORT=$PORT PGUSER=kt PGDATABASE=postgres
	eventually psql -Xqc 'CREATE TABLE orders AS SELECT generate_series(1, 1000) AS id'
}

@test "a chain of lock, pipe and busy process ends in the function that was busy" {
	record_whole -- "$WORKLOADS/relay"
	explain getppid..getpgid
	json_is "$ROW" '.count == 101 and .unmatched == 0 and (.slowest[0] |
		([.path[] | select(.comm == "cruncher") | .duration] | add) > .duration / 2 and
		(.path | map(select(.state == "running"))[0] | .comm == "cruncher" and .sym == "crunch" and
			[.via[] | [.cause, .sym, .waker_comm]] == [["lock", "lookup", "holder"], ["pipe", "refill", "cruncher"]] and
			.via[0].object == "table_lock"))'
}

@test "a query behind a table lock in postgres leads to the session that slept with the lock" {
	start_postgres
	# The holder sleeps twice, so that neither of its own queries is as slow as the victim's.
	# Meanwhile a timer wakes the victim, to check for deadlock.
	cat >clients <<-'END'
		until_locks() { until psql -XAtc "SELECT 1 FROM pg_locks WHERE $1" | grep -q 1; do :; done; }
		yes 'SELECT count(*) FROM orders;' | head -n 200 | psql -Xq
		{
			echo 'SELECT pg_backend_pid(); BEGIN; LOCK TABLE orders;'
			until_locks 'NOT granted'
			echo 'SELECT pg_sleep(0.25); SELECT pg_sleep(0.25); COMMIT;'
		} | psql -XqAt >holder &
		until_locks "mode = 'AccessExclusiveLock'"
		psql -Xqc 'SELECT max(id) FROM orders'
		wait
	END
	record_whole -e 'sdt_postgresql:query__*' --sdt-args 'sdt_postgresql:query__start=str' \
		-p "$POSTMASTER" -- sh clients
	explain sdt_postgresql:query__start..sdt_postgresql:query__done
	json_is "$ROW" ".count > 200 and any(.functions[]; .sym == \"ProcSleep\") and (.slowest[0] |
		.args.arg1 == \"SELECT max(id) FROM orders\" and .blocked > 5e8 and
		(.path | map(select(.ended_by == \"timer\"))[0] | .tid == $(head -n 1 holder) and .duration > 4e8 and
			(.callers | index(\"pg_sleep\")) and (.via[0].callers | index(\"ProcSleep\"))))"
}

@test "one KEYS among the GETs of redis is the slowest request, and its function stands out" {
	need redis-cli redis-benchmark redis-check-rdb
	# It is one program under several names, and redis-server's package would start a service.
	ln -s "$(command -v redis-check-rdb)" redis-server
	start ./redis-server --bind 127.0.0.1 --port "$PORT" --save '' --loglevel warning
	eventually redis-cli -p "$PORT" ping
	redis-cli -p "$PORT" eval "for i = 1, 20000 do redis.call('set', string.rep('a', 1000) .. i, i) end" 0
	# A long pattern makes each key cost far more than any GET can on a loaded machine.
	cat >clients <<-END
		redis-benchmark -p $PORT -t get -n 2000 -c 4 -q
		redis-cli -p $PORT keys '*aaaaaaaab*'
		redis-benchmark -p $PORT -t get -n 2000 -c 4 -q
	END
	record_whole -p "$PID" -- sh clients
	explain read..write
	json_is "$ROW" '.count > 4000 and .max > 100 * .median and any(.functions[]; .sym == "keysCommand" and .typical == 0) and
		(.slowest[0] | (.args.buf | contains("keys")) and
			(.path | map(select(.state == "running"))[0] | [.sym, .callers[]] | index("keysCommand")))'
}

@test "a reply that the socket takes in pieces ends with the last of them" {
	cat >server.py <<-'END'
		import os, socket, time
		server, client = socket.socketpair()
		server.setblocking(False)
		for write in os.write, lambda fd, data: os.writev(fd, [data[:9], data[9:]]):
		    os.write(client.fileno(), b"request")
		    os.read(server.fileno(), 99)
		    reply = bytes(1 << 20)
		    while reply := reply[write(server.fileno(), reply):]:
		        time.sleep(0.01)
		        client.recv(1 << 20)
		    client.recv(1 << 20)
	END
	record_whole -- python3 server.py
	explain read..write --event read
	json_is "$ROW" '.count == 2 and .min > 1e7 and [.slowest[].end.event] - ["write"] == ["writev"] and
		all(.slowest[]; .end.ret < 1048576 and any(.path[]; .cause == "sleep"))'
}
