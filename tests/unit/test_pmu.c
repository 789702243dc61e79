/* Fallbacks against models of real PMUs' event_init(), and the arithmetic of multiplexing. */
#include <errno.h>

#include "record/perf/multiplex.h"
#include "record/perf/negotiate.h"
#include "tests/unit/support.h"

#define AUTO_SPEC AUTO(event_spec_deinit) struct event_spec

/* CPU 0 is a big core, and CPU 1 a little one. */
enum {
	BIG_TYPE = 8,
	LITTLE_TYPE = 9
};

static struct event_spec on_both_cores(uint64_t config)
{
	struct event_spec spec = { 0 };

	for (int cpu = 0; cpu < 2; cpu++) {
		uint64_t type = cpu ? LITTLE_TYPE : BIG_TYPE;

		vec_push(&spec.variants,
			 (struct event_variant){
				 .config = { config | type << PERF_PMU_TYPE_SHIFT } });
		vec_push(&vec_last(&spec.variants).cpus, cpu);
	}
	return spec;
}

/* The little core lacks bus-cycles, and is less precise. */
static int hybrid(const struct perf_event_attr *attr, int cpu)
{
	if (cpu == 1 && (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_BUS_CYCLES)
		return ENOENT;
	return attr->precise_ip > (cpu == 1 ? 1 : 3) ? EOPNOTSUPP : 0;
}

static int old_arm(const struct perf_event_attr *attr, UNUSED int cpu)
{
	return attr->config >> PERF_PMU_TYPE_SHIFT ? ENOENT : 0;
}

static int old_apple(const struct perf_event_attr *attr, int cpu)
{
	if (old_arm(attr, cpu))
		return ENOENT;
	return attr->exclude_guest ? 0 : EOPNOTSUPP;
}

static int knows_no_guests(const struct perf_event_attr *attr, UNUSED int cpu)
{
	return attr->exclude_guest ? EINVAL : 0;
}

static int little_core_is_busy(UNUSED const struct perf_event_attr *attr, int cpu)
{
	return cpu ? EBUSY : 0;
}

/* Negotiates, and checks that @trial takes what came of it. */
static void assert_agreed(struct event_spec *spec, struct perf_event_attr attr, perf_trial *trial,
			  size_t variants)
{
	assert_true(event_negotiate(spec, &attr, trial));
	assert_int_equal(spec->variants.count, variants);
	vec_for_each(variant, &spec->variants) {
		struct perf_event_attr own = variant_attr(variant, &attr);

		assert_int_equal(trial(&own, variant->cpus.items[0]), 0);
	}
}

static void a_core_that_lacks_the_event_is_left_out(UNUSED void **state)
{
	AUTO_SPEC spec = on_both_cores(PERF_COUNT_HW_BUS_CYCLES);

	assert_agreed(&spec, (struct perf_event_attr){ 0 }, hybrid, 1);
	assert_int_equal(spec.variants.items[0].config[0] >> PERF_PMU_TYPE_SHIFT, BIG_TYPE);
	assert_true(spec.missing_cpus.count == 1 && spec.missing_cpus.items[0] == 1);
}

static void other_refusals_are_left_to_be_told(UNUSED void **state)
{
	AUTO_SPEC spec = on_both_cores(PERF_COUNT_HW_CPU_CYCLES);

	assert_true(event_negotiate(&spec, &(struct perf_event_attr){ 0 }, little_core_is_busy));
	assert_true(spec.variants.count == 2 && !spec.missing_cpus.count);
}

static void each_core_gives_its_best_precision(UNUSED void **state)
{
	const struct perf_event_attr attr = { .precise_ip = 3 };
	AUTO_SPEC spec = on_both_cores(PERF_COUNT_HW_CPU_CYCLES);

	spec.most_precise = true;
	assert_agreed(&spec, attr, hybrid, 2);
	assert_int_equal(variant_attr(&spec.variants.items[0], &attr).precise_ip, 3);
	assert_int_equal(variant_attr(&spec.variants.items[1], &attr).precise_ip, 1);
}

static void the_extended_type_and_exclude_guest_give_way(UNUSED void **state)
{
	AUTO_SPEC arm = on_both_cores(PERF_COUNT_HW_INSTRUCTIONS);
	AUTO_SPEC apple = on_both_cores(PERF_COUNT_HW_INSTRUCTIONS);
	AUTO_SPEC host = on_both_cores(PERF_COUNT_HW_INSTRUCTIONS);

	assert_agreed(&arm, (struct perf_event_attr){ 0 }, old_arm, 2);
	assert_int_equal(arm.variants.items[1].config[0], PERF_COUNT_HW_INSTRUCTIONS);
	assert_false(arm.variants.items[1].guest_inverted);
	assert_agreed(&apple, (struct perf_event_attr){ 0 }, old_apple, 2);
	host.host = true;
	assert_agreed(&host, (struct perf_event_attr){ .exclude_guest = 1 }, knows_no_guests, 2);
}

static void a_guest_that_was_asked_for_is_never_excluded(UNUSED void **state)
{
	AUTO_SPEC spec = on_both_cores(PERF_COUNT_HW_CPU_CYCLES);

	spec.guest = true;
	assert_false(
		event_negotiate(&spec, &(struct perf_event_attr){ .exclude_host = 1 }, old_apple));
	assert_int_equal(spec.variants.count, 2);
}

#define TIMES(...)                                                               \
	&(struct counter_times_list)                                             \
	{                                                                        \
		(struct counter_times[]){ __VA_ARGS__ },                         \
			ARRAY_SIZE(((struct counter_times[]){ __VA_ARGS__ })), 0 \
	}

static void time_on_another_cpu_is_not_multiplexing(UNUSED void **state)
{
	const struct counter_times_list *sideband = TIMES({ 7, 0, 1100, 330 }, { 7, 1, 1100, 770 });
	struct multiplexing found;

	assert_false(multiplexing_measure(TIMES({ 7, 0, 1000, 300 }, { 7, 1, 1000, 700 }), sideband,
					  MULTIPLEX_TOLERANCE, &found));
	assert_false(multiplexing_measure(TIMES({ 7, 0, 1000, 300 }), sideband, MULTIPLEX_TOLERANCE,
					  &found));
	assert_true(multiplexing_measure(TIMES({ 7, 0, 1000, 150 }, { 7, 1, 1000, 350 }), sideband,
					 MULTIPLEX_TOLERANCE, &found));
	assert_true(found.enabled == 1000 && found.running == 500);
	assert_true(multiplexing_measure(TIMES({ 7, 0, 1000, 0 }), sideband, MULTIPLEX_TOLERANCE,
					 &found));
	assert_true(found.enabled == 300 && !found.running);
}

static void whole_cpus_add_up(UNUSED void **state)
{
	const struct counter_times_list *sideband = TIMES({ -1, 0, 9, 9 });
	struct multiplexing found;

	assert_true(multiplexing_measure(TIMES({ -1, 0, 1000, 1000 }, { -1, 1, 1000, 500 }),
					 sideband, MULTIPLEX_TOLERANCE, &found));
	assert_true(found.enabled == 2000 && found.running == 1500);
	assert_false(multiplexing_measure(TIMES({ -1, 0, 1000, 995 }), sideband,
					  MULTIPLEX_TOLERANCE, &found));
	assert_false(multiplexing_measure(TIMES({ -1, 0, 0, 0 }), sideband, MULTIPLEX_TOLERANCE,
					  &found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_core_that_lacks_the_event_is_left_out),
		cmocka_unit_test(other_refusals_are_left_to_be_told),
		cmocka_unit_test(each_core_gives_its_best_precision),
		cmocka_unit_test(the_extended_type_and_exclude_guest_give_way),
		cmocka_unit_test(a_guest_that_was_asked_for_is_never_excluded),
		cmocka_unit_test(time_on_another_cpu_is_not_multiplexing),
		cmocka_unit_test(whole_cpus_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
