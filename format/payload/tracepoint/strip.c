/*
 * A format does not say where a field comes from. syscalls:* copy buffers from user memory, and
 * many other tracepoints hold a path, a file's name or a message that a program passed in. So a
 * string or an array of varying length is kept only where it is known to be the kernel's own.
 */
#include "format/payload/tracepoint/strip.h"

/* Their strings name devices, interrupts, caches and the like. */
static bool has_only_kernel_text(const char *tracepoint)
{
	static const char *const systems[] = {
		"block:", "clk:",  "dma:",     "dma_fence:", "iommu:",	   "ipi:",
		"irq:",	  "kmem:", "napi:",    "net:",	     "power:",	   "qdisc:",
		"rcu:",	  "rpm:",  "thermal:", "wbt:",	     "workqueue:", "writeback:",
	};

	for (size_t i = 0; i < ARRAY_SIZE(systems); i++)
		if (starts_with(tracepoint, systems[i]))
			return true;
	return false;
}

/* The names of threads are in every trace anyway. */
static bool is_thread_name(const char *tracepoint, const struct record_field *field)
{
	return field->is_string && ends_with(field->name, "comm") &&
	       !starts_with(tracepoint, "user_events:");
}

/* It starts from zeroes, since the gaps between fields hold what earlier records left there. */
void record_strip(const char *tracepoint, const struct record_layout *layout, struct bytes record,
		  uint8_t *out)
{
	bool keeps_text = has_only_kernel_text(tracepoint);

	memset(out, 0, record.size);
	vec_for_each(field, &layout->fields) {
		struct bytes value;

		if (!record_field_locate(field, record, &value))
			continue;
		if (field->place == PLACE_DATA_LOC || field->place == PLACE_REL_LOC)
			memcpy(out + field->offset, record.data + field->offset, sizeof(uint32_t));
		if ((field->is_string || field->place != PLACE_FIXED) && !keeps_text &&
		    !is_thread_name(tracepoint, field))
			continue;
		if (field->is_string)
			value.size = strnlen((const char *)value.data, value.size);
		memcpy(out + (value.data - record.data), value.data, value.size);
	}
}
