/* Event names against a made-up sysfs, with two kinds of core and an uncore PMU. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format/base/io.h"
#include "record/perf/spec.h"
#include "tests/unit/support.h"

#define AUTO_SPEC AUTO(event_spec_deinit) struct event_spec

static const char *const files[][2] = {
	{ "cpu_atom/type", "8" },
	{ "cpu_atom/cpus", "4-7" },
	{ "cpu_atom/format/event", "config:0-7" },
	{ "cpu_atom/events/retired", "event=0xc0" },
	{ "cpu_core/type", "4" },
	{ "cpu_core/cpus", "0-3" },
	{ "cpu_core/format/event", "config:0-7,32-35" },
	{ "cpu_core/format/umask", "config:8-15" },
	{ "cpu_core/format/edge", "config:18" },
	{ "cpu_core/format/ldlat", "config1:0-15" },
	{ "cpu_core/events/retired", "event=0xc2,umask=2" },
	{ "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "cpu_core/events/open", "event=1,umask=?" },
	{ "uncore/type", "20" },
	{ "uncore/cpumask", "0" },
};

static int make_sysfs(void **state)
{
	char *root = mem_strdup("/tmp/kt-sysfs.XXXXXX");

	require(mkdtemp(root));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		AUTO_FREE char *path = mem_printf("%s/%s", root, files[i][0]);

		for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
			AUTO_FREE char *folder = mem_strndup(path, slash - path);

			mkdir(folder, 0700);
		}

		AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);

		require(dprintf(fd, "%s\n", files[i][1]) > 0);
	}
	*state = root;
	return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int remove_sysfs(void **state)
{
	AUTO_FREE char *root = *state;

	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* @wanted has "TYPE:CONFIG:CONFIG1@CPUS " for each variant. */
static void assert_variants(const char *sysfs, const char *text, const char *wanted)
{
	AUTO_BUF struct buf got = { 0 };
	AUTO_SPEC spec;

	assert_ok(event_spec_parse(&spec, text, sysfs));
	vec_for_each(variant, &spec.variants) {
		buf_printf(&got, "%u:%llx:%llx@", variant->type,
			   (unsigned long long)variant->config[0],
			   (unsigned long long)variant->config[1]);
		vec_for_each(cpu, &variant->cpus)
			buf_decimal(&got, *cpu);
		buf_putc(&got, ' ');
	}
	assert_string_equal(buf_string(&got), wanted);
}

static void plain_names(UNUSED void **state)
{
	assert_variants("/nonexistent", "instructions", "0:1:0@ ");
	assert_variants("/nonexistent", "dTLB-store-misses", "3:10103:0@ ");
	assert_variants("/nonexistent", "r1c2:u", "4:1c2:0@ ");
	assert_variants("/nonexistent", "cs", "1:3:0@ ");
	assert_variants("/nonexistent", "read", "");
	assert_variants("/nonexistent", "sched:sched_switch", "");
}

static void hybrid_names_cover_each_kind_of_core(void **state)
{
	assert_variants(*state, "instructions", "0:800000001:0@4567 0:400000001:0@0123 ");
	assert_variants(*state, "r3c", "8:3c:0@4567 4:3c:0@0123 ");
	assert_variants(*state, "retired", "8:c0:0@4567 4:2c2:0@0123 ");
	assert_variants(*state, "cpu_atom/cycles/", "0:800000000:0@4567 ");
	assert_variants(*state, "cpu-clock", "1:0:0@ ");
}

static void terms_go_to_their_bits(void **state)
{
	assert_variants(*state, "cpu_core/event=0x5c2,umask=3,edge/", "4:5000403c2:0@0123 ");
	assert_variants(*state, "cpu_core/mem-loads,ldlat=30/", "4:1cd:1e@0123 ");
	assert_variants(*state, "cpu_core/open,umask=7/", "4:701:0@0123 ");
	assert_variants(*state, "uncore/config=9/", "20:9:0@0 ");

	AUTO_SPEC spec;

	assert_ok(event_spec_parse(&spec, "cpu_core/event=1,period=77,name=mine/upp", *state));
	assert_string_equal(spec.name, "mine");
	assert_true(spec.period == 77 && spec.user && !spec.kernel && spec.precise == 2);
}

static void mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "cpu_core/umask=256/", "does not fit its 8 bits" },
		{ "cpu_core/colour=1/", "edge, event, ldlat, umask" },
		{ "cpu_core/event=x/", "takes a number" },
		{ "cpu_core/open/", "'umask' takes a number" },
		{ "cpu_core/event=1", "PMU/TERMS/" },
		{ "gpu/event=1/", "no PMU named 'gpu'" },
		{ "cycles:pppp", "modifiers" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_SPEC spec;

		assert_error(event_spec_parse(&spec, cases[i][0], *state), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_names),
		cmocka_unit_test(hybrid_names_cover_each_kind_of_core),
		cmocka_unit_test(terms_go_to_their_bits),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
