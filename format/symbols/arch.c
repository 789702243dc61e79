#include "format/symbols/arch.h"

#include <elf.h>

#include "format/base/cursor.h"

#define ENDBR32 "\xf3\x0f\x1e\xfb"
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BTI_C "\x5f\x24\x03\xd5"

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

	skip_if(&in, ENDBR64);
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

static size_t end_of(struct bytes code, const char *bytes)
{
	const uint8_t *found =
		code.size ? memmem(code.data, code.size, bytes, strlen(bytes)) : NULL;

	return found ? found - code.data + strlen(bytes) : 0;
}

/* mov %esp,%ebp, which has two encodings. */
static size_t i386_frame_setup_end(struct bytes code)
{
	return end_of(code, "\x89\xe5") ?: end_of(code, "\x8b\xec");
}

static size_t x86_64_frame_setup_end(struct bytes code)
{
	/* Go has mov %rbp,N(%rsp); lea N(%rsp),%rbp, with an N of 0, 1 or 4 bytes. */
	static const struct {
		const char *mov, *lea;
		size_t width;
	} go[] = { { "\x48\x89\x2c\x24", "\x48\x8d\x2c\x24", 0 },
		   { "\x48\x89\x6c\x24", "\x48\x8d\x6c\x24", 1 },
		   { "\x48\x89\xac\x24", "\x48\x8d\xac\x24", 4 } };

	for (size_t i = 0; i < ARRAY_SIZE(go); i++) {
		size_t mov = end_of(code, go[i].mov), lea = end_of(code, go[i].lea);

		if (mov && lea == mov + go[i].width + strlen(go[i].lea))
			return lea + go[i].width;
	}
	return end_of(code, "\x48\x89\xe5") ?: end_of(code, "\x48\x8b\xec");
}

static bool x86_is_return(struct bytes code)
{
	return code.size && code.data[0] == 0xc3;
}

static bool decode_x86_call(struct bytes code, int64_t *distance)
{
	struct cursor in = cursor_over(code);
	bool call = skip_if(&in, "\xe8");

	*distance = (int32_t)cursor_u32(&in);
	return call && cursor_ok(&in);
}

static int64_t sign_extend(uint64_t value, unsigned bits)
{
	const uint64_t sign = UINT64_C(1) << (bits - 1);

	return (int64_t)((value ^ sign) - sign);
}

/* [bti c] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, ...; [autia1716] br x17 */
static struct plt_stub decode_aarch64_stub(struct bytes code, uint64_t address)
{
	const uint32_t br_x17 = 0xd61f0220;
	struct cursor in = cursor_over(code);

	skip_if(&in, BTI_C);

	uint64_t page = (address + cursor_offset(&in)) & ~UINT64_C(0xfff);
	uint32_t adrp = cursor_u32(&in), ldr = cursor_u32(&in);

	cursor_u32(&in);
	skip_if(&in, "\x9f\x21\x03\xd5");
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211 ||
	    cursor_u32(&in) != br_x17)
		return (struct plt_stub){ 0 };

	uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

	return (struct plt_stub){ cursor_offset(&in),
				  page + (pages << 12) + (ldr >> 10 & 0xfff) * 8 };
}

/* add x29, sp, #N */
static size_t aarch64_frame_setup_end(struct bytes code)
{
	for (struct cursor in = cursor_over(code); cursor_left(&in);)
		if ((cursor_u32(&in) & 0xffc003ff) == 0x910003fd)
			return cursor_offset(&in);
	return 0;
}

static bool aarch64_is_return(struct bytes code)
{
	struct cursor in = cursor_over(code);

	return cursor_u32(&in) == 0xd65f03c0;
}

/* bl */
static bool decode_aarch64_call(struct bytes code, int64_t *distance)
{
	struct cursor in = cursor_over(code);
	uint32_t word = cursor_u32(&in);

	*distance = sign_extend(word & 0x3ffffff, 26) * 4 - 4;
	return word >> 26 == 0x25;
}

static const struct arch arches[] = {
	{
		.name = "x86_64",
		.machine = EM_X86_64,
		.compat_machine = EM_386,
		.word_size = 8,
		.register_count = 17,
		/* ax, dx, cx, bx, si, di, bp, sp, r8 to r15, ip */
		.perf_bit = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
		.pc = 16,
		.sp = 7,
		.fp = 6,
		.link = 16,
		.preserved =
			REGISTER_BIT(3) | REGISTER_BIT(6) | (REGISTER_BIT(16) - REGISTER_BIT(12)),
		.address_bits = UINT64_MAX,
		.record_on_top = true,
		.decode_stub = decode_x86_64_stub,
		.frame_setup_end = x86_64_frame_setup_end,
		.landing_pad = ENDBR64,
		.is_return = x86_is_return,
		.decode_call = decode_x86_call,
		.call_size = 5,
	},
	{
		.name = "i686",
		.machine = EM_386,
		.compat_machine = EM_386,
		.word_size = 4,
		.register_count = 9,
		/* ax, cx, dx, bx, sp, bp, si, di, ip */
		.perf_bit = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
		.pc = 8,
		.sp = 4,
		.fp = 5,
		.link = 8,
		.preserved = REGISTER_BIT(3) | REGISTER_BIT(5) | REGISTER_BIT(6) | REGISTER_BIT(7),
		.address_bits = UINT32_MAX,
		.record_on_top = true,
		.frame_setup_end = i386_frame_setup_end,
		.landing_pad = ENDBR32,
		.is_return = x86_is_return,
		.decode_call = decode_x86_call,
		.call_size = 5,
	},
	{
		.name = "aarch64",
		.machine = EM_AARCH64,
		.word_size = 8,
		.register_count = 33,
		/* x0 to x30, sp, pc */
		.perf_bit = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
		.pc = 32,
		.sp = 31,
		.fp = 29,
		.link = 30,
		.preserved = REGISTER_BIT(30) - REGISTER_BIT(19),
		.address_bits = UINT64_MAX >> 16,
		.decode_stub = decode_aarch64_stub,
		.frame_setup_end = aarch64_frame_setup_end,
		.landing_pad = BTI_C,
		.is_return = aarch64_is_return,
		.decode_call = decode_aarch64_call,
		.call_size = 4,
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
		mask |= REGISTER_BIT(arch->perf_bit[i]);
	return mask;
}
