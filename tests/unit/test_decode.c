/* Both decoders of --annotate, on any machine. */
#include "report/annotate/decode.h"
#include "tests/unit/support.h"

#define ADDRESS 0x401000

struct example {
	const char *code;
	size_t size;
	const char *text;
	uint64_t target;
};

static void check(struct decoder *decoder, const struct example *examples, size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		AUTO_BUF struct buf text = { 0 };
		const struct decoded decoded = decoder->decode(
			decoder, bytes_of(example->code, example->size), ADDRESS, &text);

		assert_string_equal(buf_string(&text), example->text);
		assert_int_equal(decoded.size, example->size);
		assert_int_equal(decoded.has_target ? decoded.target : 0, example->target);
	}
	decoder->destroy(decoder);
}

static void x86_is_in_intel_syntax(UNUSED void **state)
{
	static const struct example wide[] = {
		{ "\x48\x89\xd8", 3, "mov     rax, rbx", 0 },
		{ "\xc3", 1, "ret", 0 },
		{ "\xe8\xfb\x0f\x00\x00", 5, "call    ", ADDRESS + 0x1000 },
		{ "\xeb\xfe", 2, "jmp     ", ADDRESS },
		{ "\xff\xd0", 2, "call    rax", 0 },
		{ "\xff\x60\x08", 3, "jmp     qword ptr [rax+0x8]", 0 },
		{ "\xf0\x48\x0f\xb1\x17", 5, "lock    cmpxchg qword ptr [rdi], rdx", 0 },
		{ "\x62\xe1\xfe\x48\x7f\x07", 6, "vmovdqu64 zmmword ptr [rdi], zmm16", 0 },
		{ "\x06", 1, ".byte   0x06", 0 },
	};
	static const struct example narrow[] = { { "\x48", 1, "dec     eax", 0 } };

	check(decoder_x86(true), wide, ARRAY_SIZE(wide));
	check(decoder_x86(false), narrow, ARRAY_SIZE(narrow));
}

static void aarch64_branches_leave_their_target_to_be_named(UNUSED void **state)
{
	static const struct example examples[] = {
		{ "\x00\x00\x01\x8b", 4, "add     x0, x0, x1", 0 },
		{ "\xc0\x03\x5f\xd6", 4, "ret", 0 },
		{ "\x04\x00\x00\x94", 4, "bl      ", ADDRESS + 16 },
		{ "\xe1\xff\xff\x54", 4, "b.ne    ", ADDRESS - 4 },
		{ "\x40\x00\x18\x37", 4, "tbnz    w0, #3, ", ADDRESS + 8 },
		{ "\xff\xff\xff\xff", 4, ".inst   0xffffffff", 0 },
	};

	check(decoder_aarch64(), examples, ARRAY_SIZE(examples));
}

static void any_bytes_decode_within_their_bounds(UNUSED void **state)
{
	struct decoder *decoders[] = { decoder_x86(true), decoder_x86(false), decoder_aarch64() };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(decoders); i++) {
		for (int round = 0; round < 20000; round++) {
			const size_t size = 1 + random_below(&seed, 15);
			AUTO_FREE uint8_t *code = mem_zalloc(size, 1);
			AUTO_BUF struct buf text = { 0 };

			for (size_t at = 0; at < size; at++)
				code[at] = random_below(&seed, 256);
			assert_in_range(
				decoders[i]
					->decode(decoders[i], bytes_of(code, size), ADDRESS, &text)
					.size,
				1, size);
			assert_true(text.size);
		}
		decoders[i]->destroy(decoders[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_is_in_intel_syntax),
		cmocka_unit_test(aarch64_branches_leave_their_target_to_be_named),
		cmocka_unit_test(any_bytes_decode_within_their_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
