#include "format/symbols/arch.h"

static const struct arch *const arches[] = { &arch_x86_64, &arch_i386, &arch_aarch64 };

const struct arch *arch_native(void)
{
#if defined(__x86_64__)
	return &arch_x86_64;
#elif defined(__aarch64__)
	return &arch_aarch64;
#else
	return NULL;
#endif
}

const struct arch *arch_by_name(const char *name)
{
	if (!strcmp(name, "arm64"))
		return &arch_aarch64;
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (!strcmp(arches[i]->name, name))
			return arches[i];
	return NULL;
}

const struct arch *arch_by_machine(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (arches[i]->machine == machine)
			return arches[i];
	return NULL;
}

uint64_t arch_register_mask(const struct arch *arch)
{
	uint64_t mask = 0;

	for (unsigned i = 0; i < arch->register_count; i++)
		mask |= REGISTER_BIT(arch->perf_bit[i]);
	return mask;
}

bool code_skip(struct cursor *in, const char *bytes)
{
	size_t size = strlen(bytes);

	return cursor_left(in) >= size && !memcmp(in->at, bytes, size) &&
	       cursor_take(in, size).size;
}
