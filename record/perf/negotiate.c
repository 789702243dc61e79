#include "record/perf/negotiate.h"

#include <errno.h>

struct perf_event_attr variant_attr(const struct event_variant *variant,
				    const struct perf_event_attr *attr)
{
	struct perf_event_attr own = *attr;

	own.type = variant->type;
	own.config = variant->config[0];
	own.config1 = variant->config[1];
	own.config2 = variant->config[2];
	own.precise_ip = attr->precise_ip - variant->precision_given_up;
	own.exclude_guest = attr->exclude_guest != variant->guest_inverted;
	return own;
}

/* As opposed to a lack of privilege or of descriptors, which no other form of it would cure. */
static bool is_unsupported(int errnum)
{
	return errnum == ENOENT || errnum == ENODEV || errnum == EINVAL || errnum == EOPNOTSUPP;
}

static bool has_extended_type(const struct event_variant *variant)
{
	return (variant->type == PERF_TYPE_HARDWARE || variant->type == PERF_TYPE_HW_CACHE) &&
	       variant->config[0] >> PERF_PMU_TYPE_SHIFT;
}

/*
 * Arm's PMUs refuse the PMU's type in the upper half of config before Linux 6.6. Without it, the
 * kernel offers the event to each PMU in turn, and only the one that has the CPU takes it.
 */
static int try_types(struct event_variant *variant, const struct perf_event_attr *attr,
		     perf_trial *trial)
{
	int cpu = variant->cpus.count ? variant->cpus.items[0] : -1;
	struct perf_event_attr own = variant_attr(variant, attr);
	int failure = trial(&own, cpu);

	if (!is_unsupported(failure) || !has_extended_type(variant) || cpu < 0)
		return failure;
	own.config &= PERF_HW_EVENT_MASK;
	failure = trial(&own, cpu);
	if (!failure)
		variant->config[0] = own.config;
	return failure;
}

/*
 * Apple's PMU cannot count a guest and insists on exclude_guest. Others cannot tell a guest from
 * its host, and refuse it. The modifier G asks for the guest, so it is never overruled.
 */
static int try_forms(struct event_variant *variant, const struct event_spec *spec,
		     const struct perf_event_attr *attr, perf_trial *trial)
{
	unsigned spare_precision = spec->most_precise ? attr->precise_ip : 0;
	struct event_variant form = *variant;
	int failure = 0;

	for (unsigned given_up = 0; given_up <= spare_precision; given_up++) {
		for (unsigned inverted = 0; inverted <= !spec->guest; inverted++) {
			form.precision_given_up = given_up;
			form.guest_inverted = inverted;
			failure = try_types(&form, attr, trial);
			if (!failure)
				*variant = form;
			if (!is_unsupported(failure))
				return failure;
		}
	}
	return failure;
}

bool event_negotiate(struct event_spec *spec, const struct perf_event_attr *attr, perf_trial *trial)
{
	AUTO_FREE int *failures = mem_zalloc(spec->variants.count, sizeof(*failures));
	size_t count = spec->variants.count, kept = 0;
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		failures[i] = try_forms(&spec->variants.items[i], spec, attr, trial);
		any |= !failures[i];
	}
	if (!any)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct event_variant variant = spec->variants.items[i];

		if (!is_unsupported(failures[i]) || !variant.cpus.count) {
			spec->variants.items[kept++] = variant;
			continue;
		}
		vec_for_each(cpu, &variant.cpus)
			vec_push(&spec->missing_cpus, *cpu);
		vec_deinit(&variant.cpus);
	}
	spec->variants.count = kept;
	return true;
}
