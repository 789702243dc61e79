#include "format/symbols/arch.h"

#include <elf.h>

#include "format/base/cursor.h"

#define BIT(number) (UINT64_C(1) << (number))

static bool skip_if(struct cursor *in, const char *bytes)
{
	size_t size = strlen(bytes);

	return cursor_left(in) >= size && !memcmp(in->at, bytes, size) &&
	       cursor_take(in, size).size;
}

/* [endbr64] [mov $INDEX,%r11d] [bnd] jmp *SLOT(%rip), padded to 8 or 16 bytes. */
static struct plt_stub decode_x86_64_stub(struct bytes code, uint64_t address)
{
	struct cursor in = cursor_over(code);

	skip_if(&in, "\xf3\x0f\x1e\xfa");
	if (skip_if(&in, "\x41\xbb"))
		cursor_u32(&in);
	skip_if(&in, "\xf2");
	if (address % 8 || !skip_if(&in, "\xff\x25"))
		return (struct plt_stub){ 0 };

	int32_t distance = (int32_t)cursor_u32(&in);
	size_t end = cursor_offset(&in);
	bool pushes = skip_if(&in, "\x68"); /* the way to the lazy resolver follows */

	return (struct plt_stub){ end <= 8 && !pushes ? 8 : 16, address + end + distance };
}

/* [bti c] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, ...; [autia1716] br x17 */
static struct plt_stub decode_aarch64_stub(struct bytes code, uint64_t address)
{
	const uint32_t br_x17 = 0xd61f0220;
	struct cursor in = cursor_over(code);

	skip_if(&in, "\x5f\x24\x03\xd5");

	uint64_t page = (address + cursor_offset(&in)) & ~UINT64_C(0xfff);
	uint32_t adrp = cursor_u32(&in), ldr = cursor_u32(&in);

	cursor_u32(&in);
	skip_if(&in, "\x9f\x21\x03\xd5");
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211 ||
	    cursor_u32(&in) != br_x17)
		return (struct plt_stub){ 0 };

	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	pages = (pages ^ BIT(20)) - BIT(20);
	return (struct plt_stub){ cursor_offset(&in),
				  page + (pages << 12) + (ldr >> 10 & 0xfff) * 8 };
}

static const struct arch arches[] = {
	{
		.name = "x86_64",
		.machine = EM_X86_64,
		.register_count = 17,
		/* ax, dx, cx, bx, si, di, bp, sp, r8 to r15, ip */
		.perf_bit = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
		.pc = 16,
		.sp = 7,
		.fp = 6,
		.link = 16,
		.preserved = BIT(3) | BIT(6) | (BIT(16) - BIT(12)),
		.address_bits = UINT64_MAX,
		.record_on_top = true,
		.decode_stub = decode_x86_64_stub,
	},
	{
		.name = "aarch64",
		.machine = EM_AARCH64,
		.register_count = 33,
		/* x0 to x30, sp, pc */
		.perf_bit = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
		.pc = 32,
		.sp = 31,
		.fp = 29,
		.link = 30,
		.preserved = BIT(30) - BIT(19),
		.address_bits = BIT(48) - 1,
		.decode_stub = decode_aarch64_stub,
	},
};

const struct arch *arch_native(void)
{
#if defined(__x86_64__)
	return arch_by_machine(EM_X86_64);
#elif defined(__aarch64__)
	return arch_by_machine(EM_AARCH64);
#else
	return NULL;
#endif
}

const struct arch *arch_by_name(const char *name)
{
	if (!strcmp(name, "arm64"))
		return arch_by_machine(EM_AARCH64);
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (!strcmp(arches[i].name, name))
			return &arches[i];
	return NULL;
}

const struct arch *arch_by_machine(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (arches[i].machine == machine)
			return &arches[i];
	return NULL;
}

uint64_t arch_register_mask(const struct arch *arch)
{
	uint64_t mask = 0;

	for (unsigned i = 0; i < arch->register_count; i++)
		mask |= BIT(arch->perf_bit[i]);
	return mask;
}
