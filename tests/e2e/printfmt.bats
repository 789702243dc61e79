# The text of tracepoints, with libtraceevent as the oracle.
load common
load perf

# compared COMMAND...: runs tepcompare, which must find no difference, and reads its counts.
compared() {
	run -0 "$@"
	read -r _ formats _ unprinted _ records _ <<<"${lines[-1]}"
}

@test "every format of this kernel prints random records as libtraceevent does" {
	need_root
	with_tracefs test -e /sys/kernel/tracing/events/sched || skip "tracefs cannot be mounted"
	# shellcheck disable=SC2016 # for the inner shell
	compared with_tracefs sh -c '"$0" formats /sys/kernel/tracing/events/*/*/format' \
		"$TOOLS/tepcompare"
	((formats > 100 && unprinted * 20 < formats && records > formats * 30))
}

@test "real records print as libtraceevent prints them" {
	need_root
	kt-record -q -o real.data -e 'sched:*,raw_syscalls:*,signal:*,timer:*,kmem:*,task:*' -- \
		sh -c 'sleep 0.01; /bin/true'
	compared "$TOOLS/tepcompare" trace real.data
	((records > 200))
}

@test "conversions and helpers that few kernels use print as libtraceevent does" {
	local count=0 print
	while IFS= read -r print; do
		{
			printf 'name: case%d\nID: 7\nformat:\n' $((++count))
			printf '\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n'
			printf '\tfield:%s;\toffset:%d;\tsize:%d;\tsigned:0;\n' \
				'u64 a' 8 8 'int b' 16 4 'u8 c' 20 1 'u8 mac[6]' 22 6 'u8 four[4]' 28 4 \
				'u8 six[16]' 32 16 'u8 sa[28]' 48 28 '__data_loc char[] text' 76 4 \
				'__rel_loc char[] near' 80 4 '__data_loc u8[] mask' 84 4 \
				'u16 items[4]' 88 8 'char name[8]' 96 8 'char tail[]' 104 0
			printf '\nprint fmt: %s\n' "$print"
		} >"$count.format"
	done <<'END'
"%hhd %hhu %hd %hx %i %u %ld %Lu %zx", REC->a, REC->a, REC->a, REC->a, REC->a, REC->a, REC->a, REC->a, REC->a
"%5d|%-5d|%05d|%-05d|%.3d|%8.3d|%08.3d|%.0d|%.u", REC->b, REC->b, REC->b, REC->b, REC->b, REC->b, REC->b, REC->b, REC->b
"%#x %#X %#010x %#8x %#.4x %#.0x %o %#o %#.0o %#06o", REC->b, REC->b, REC->b, REC->b, REC->b, REC->b, REC->b, REC->b, REC->b, REC->b
"%*d|%-*x|%0*lx|%.*u|%.*s", REC->c, REC->b, REC->c, REC->b, REC->c, REC->a, REC->c, REC->b, REC->c, __get_str(text)
"%12s|%-12s|%.3s|%6.2s|%s|%9s", REC->name, REC->name, __get_str(text), __get_rel_str(near), REC->tail, REC->a
"a\tb\\c\"d%% %p %px %ps %pS %pf %pF\n\n", REC->a, REC->a, REC->a, REC->a, REC->a, REC->a
"%pM %pMR %pMF %pm %pmR", REC->mac, REC->mac, REC->mac, REC->mac, REC->mac
"%pI4 %pi4 %pI4h %pI4l %pI4n %pI4b", REC->four, REC->four, REC->four, REC->four, REC->four, REC->four
"%pI6 %pi6 %pI6c %pI6c", REC->six, REC->six, REC->six, REC->six
"%pIS %piS %pISp %pISc %pISpc", REC->sa, REC->sa, REC->sa, REC->sa, REC->sa
"%pU %pUb %pUB %pUl %pUL", REC->six, REC->six, REC->six, REC->six, REC->six
"%*ph|%*phC|%*phD|%*phN|%ph", REC->c, __get_dynamic_array(mask), 3, __get_dynamic_array(mask), 3, __get_dynamic_array(mask), 3, __get_dynamic_array(mask), __get_dynamic_array(mask)
"%s|%s", __print_hex(REC->six, REC->c & 15), __print_hex_str(__get_dynamic_array(mask), __get_dynamic_array_len(mask))
"%s|%s|%s", __print_array(REC->six, 2, 8), __print_array(REC->six, REC->c & 3, 4), __print_array(__get_dynamic_array(mask), 3, 1)
"%s|%30s|%s", __get_bitmask(mask), __get_bitmask(mask), __get_cpumask(mask)
"%3s|%s", __print_flags(REC->b, ",", { 3, "AB" }, { 1, "A" }, { 1 << 4, "E" }), __print_flags(REC->c, "", { 0, "Z" }, { 1, "A" }, { NONE, "-" })
"%-6s|", __print_symbolic(REC->a, { 0, "zero" }, { TASKLET_SOFTIRQ, "tasklet" }, { HRTIMER_RESTART, "again" }, { -1, "none" })
"%lx %lx %lx %lx %lx", (u8)REC->a, (short)REC->a, (unsigned int)REC->a, (long)REC->a, ((u8 *)REC->items)[2]
"%u", REC->sa[REC->c]
"%lu %lu %lu %lu %lu %lu", REC->a + REC->b * 3, REC->a - REC->c, REC->a / (REC->c | 1), REC->a % 7, REC->a << (REC->c & 63), ~REC->a >> 3
"%d%d%d%d%d%d%d%d%d", REC->a < REC->b, REC->a <= REC->b, REC->a > REC->b, REC->a >= REC->b, REC->a == REC->b, REC->a != REC->b, !REC->a, REC->a && REC->b, REC->a || REC->b
"%s %ld", REC->a ? REC->b ? "both" : REC->name : ((void *)0), REC->c ? -REC->a : 5
END
	compared "$TOOLS/tepcompare" formats ./*.format
	((formats == count && unprinted == 0 && records > count * 40))
}
