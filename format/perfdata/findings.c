#include "format/perfdata/findings.h"

/* From here on, the last entry grows to cover all further damage. */
#define DAMAGE_MAX_COUNT 1000

static void add(struct perf_findings *findings, struct damage damage, const char *cause)
{
	if (findings->damage.count) {
		struct damage *last = &vec_last(&findings->damage);
		bool adjoins = last->size && damage.offset >= last->offset &&
			       damage.offset - last->offset <= last->size &&
			       !strcmp(last->cause, cause);

		if (adjoins || findings->damage.count == DAMAGE_MAX_COUNT) {
			uint64_t end = MAX(last->offset + last->size, damage.offset + damage.size);

			last->size = end - last->offset;
			return;
		}
	}
	damage.cause = mem_strdup(cause);
	vec_push(&findings->damage, damage);
}

void perf_found_damage(struct perf_findings *findings, uint64_t offset, uint64_t size,
		       const char *cause)
{
	add(findings, (struct damage){ .offset = offset, .size = size, .before = UINT64_MAX },
	    cause);
}

void perf_found_end(struct perf_findings *findings, uint64_t offset, uint64_t size,
		    const char *cause)
{
	add(findings,
	    (struct damage){ .offset = offset,
			     .size = size,
			     .after = findings->latest,
			     .before = UINT64_MAX },
	    cause);
}

void perf_findings_deinit(struct perf_findings *findings)
{
	vec_for_each(damage, &findings->damage)
		free(damage->cause);
	vec_deinit(&findings->damage);
}
