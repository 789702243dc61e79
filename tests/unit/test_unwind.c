/* Single steps of the unwinder, on stacks that are made up, for each processor. */
#include <dwarf.h>

#include "format/resolve/fingerprint.h"
#include "format/resolve/unwind.h"
#include "tests/unit/support.h"

#define SP 0x7000

struct start {
	uint64_t pc, fp, link, last_code;
};

static struct unwinder unwinder_at(const char *name, struct start start, struct bytes memory)
{
	const struct arch *arch = arch_by_name(name);
	uint64_t by_bit[64] = { 0 }, packed[64];
	struct unwinder unwinder;
	size_t count = 0;

	by_bit[arch->perf_bit[arch->link]] = start.link;
	by_bit[arch->perf_bit[arch->pc]] = start.pc;
	by_bit[arch->perf_bit[arch->fp]] = start.fp;
	by_bit[arch->perf_bit[arch->sp]] = SP;
	for (unsigned bit = 0; bit < 64; bit++)
		if (arch_register_mask(arch) >> bit & 1)
			packed[count++] = by_bit[bit];
	require(unwinder_init(&unwinder, arch,
			      &(struct raw_stack){ .regs = bytes_of(packed, 8 * count),
						   .regs_mask = arch_register_mask(arch),
						   .memory = memory },
			      start.last_code));
	return unwinder;
}

/* The return address is at CFA + @link_at, and the frame pointer below it. */
static struct unwind_rule *framed_rule(const struct arch *arch, int32_t size, int32_t link_at)
{
	struct unwind_rule *rule = mem_zalloc(1, sizeof(*rule) + 2 * sizeof(*rule->saved));

	rule->cfa_register = arch->sp;
	rule->cfa_offset = size;
	rule->return_register = arch->link;
	rule->count = 2;
	rule->saved[0] = (struct unwind_saved){ .number = arch->fp, .offset = link_at - 8 };
	rule->saved[1] = (struct unwind_saved){ .number = arch->link, .offset = link_at };
	return rule;
}

static void a_rule_restores_the_caller_until_the_copy_ends(void **state UNUSED)
{
	const uint64_t memory[] = { 0, 0xf0, 0x401234, 0, 0xf1 };
	struct unwinder unwinder =
		unwinder_at("x86_64", (struct start){ 0 }, bytes_of(memory, sizeof(memory)));
	AUTO_FREE struct unwind_rule *rule = framed_rule(unwinder.arch, 24, -8);

	assert_int_equal(unwinder_follow_rule(&unwinder, rule), CUT_NONE);
	assert_int_equal(unwinder_pc(&unwinder), 0x401234);
	assert_true(unwinder_fp_is(&unwinder, 0xf0));
	assert_int_equal(unwinder_follow_rule(&unwinder, rule), CUT_COPY_ENDED);
}

static void a_rule_that_does_not_move_up_the_stack_is_refused(void **state UNUSED)
{
	const uint64_t memory[] = { 1, 2, 3, 4 };
	struct unwinder unwinder =
		unwinder_at("x86_64", (struct start){ 0 }, bytes_of(memory, sizeof(memory)));
	AUTO_FREE struct unwind_rule *rule = framed_rule(unwinder.arch, 0, 8);

	assert_int_equal(unwinder_follow_rule(&unwinder, rule), CUT_NONE);
	assert_int_equal(unwinder_follow_rule(&unwinder, rule), CUT_BAD_FRAME);
}

static void the_plt_expression_knows_whether_the_stub_has_pushed(void **state UNUSED)
{
	/* CFA = rsp + 8 + ((rip & 15) >= 11) * 8 */
	static const struct unwind_op ops[] = {
		{ DW_OP_bregx, 7, 8 },	 { DW_OP_bregx, 16, 0 },
		{ DW_OP_constu, 15, 0 }, { DW_OP_and, 0, 0 },
		{ DW_OP_constu, 11, 0 }, { DW_OP_ge, 0, 0 },
		{ DW_OP_constu, 3, 0 },	 { DW_OP_shl, 0, 0 },
		{ DW_OP_plus, 0, 0 },	 { 0 },
	};
	const uint64_t memory[] = { 0xaaa, 0xbbb };

	for (uint64_t pc = 0x1030; pc < 0x1040; pc++) {
		struct unwinder unwinder = unwinder_at("x86_64", (struct start){ .pc = pc },
						       bytes_of(memory, sizeof(memory)));
		AUTO_FREE struct unwind_rule *rule = framed_rule(unwinder.arch, 0, -8);

		rule->cfa_ops = ops;
		assert_int_equal(unwinder_follow_rule(&unwinder, rule), CUT_NONE);
		assert_int_equal(unwinder_pc(&unwinder), pc < 0x103b ? 0xaaa : 0xbbb);
	}
}

static void any_expression_ends_in_a_step_up_or_a_cut(void **state UNUSED)
{
	static const uint8_t atoms[] = { DW_OP_constu, DW_OP_bregx, DW_OP_bregx, DW_OP_deref,
					 DW_OP_plus,   DW_OP_shl,   DW_OP_drop,	 DW_OP_bra };
	const uint64_t memory[8] = { SP + 16, SP + 32 };
	size_t steps = 0;

	for (uint64_t round = 0, seed = 4; round < 50000; round++) {
		struct unwinder unwinder = unwinder_at("x86_64", (struct start){ 0 },
						       bytes_of(memory, sizeof(memory)));
		AUTO_FREE struct unwind_rule *rule = framed_rule(unwinder.arch, 0, -8);
		struct unwind_op ops[25] = { 0 };

		for (size_t i = random_below(&seed, round % 2 ? 4 : 25); i--;)
			ops[i] = (struct unwind_op){ atoms[random_below(&seed, sizeof(atoms))],
						     random_below(&seed, 40),
						     random_below(&seed, 80) };
		rule->cfa_ops = ops;
		if (!unwinder_follow_rule(&unwinder, rule)) {
			assert_in_range(unwinder.floor, SP + 8, SP + sizeof(memory));
			steps++;
		}
	}
	assert_true(steps > 10);
}

#define TRIAL_WORDS 24
#define TRIAL_STEPS 5

/* Registers, then memory. */
struct capture {
	uint64_t words[ARCH_MAX_REGISTERS + TRIAL_WORDS];
};

static uint64_t random_stack_address(uint64_t *seed)
{
	return SP + 8 * random_below(seed, TRIAL_WORDS);
}

static enum stack_cut random_step(struct unwinder *unwinder, uint64_t *seed)
{
	const struct arch *arch = unwinder->arch;
	const uint8_t bases[] = { arch->sp, arch->sp, arch->fp, 3 };
	const uint8_t base = bases[random_below(seed, sizeof(bases))];
	const struct unwind_op ops[] = { { DW_OP_bregx, base, 8 }, { DW_OP_deref, 0, 0 }, { 0 } };
	AUTO_FREE struct unwind_rule *rule =
		framed_rule(arch, 8 * (1 + (int32_t)random_below(seed, 4)), -8);

	rule->cfa_register = base;
	rule->unchanged = arch->preserved | REGISTER_BIT(3);
	rule->saved[0].number = random_below(seed, 2) ? arch->fp : 3;
	switch (random_below(seed, 8)) {
	case 0:
		unwinder_finish_prologue(unwinder);
		return unwinder_follow_frame_pointer(unwinder);
	case 1:
		return unwinder_follow_call(unwinder);
	case 2:
		rule->cfa_ops = ops;
		break;
	case 3:
		rule->saved[0].ops = ops;
	}
	return unwinder_follow_rule(unwinder, rule);
}

/* The pcs that the steps of @seed lead to, and their cut, in one number. */
static uint64_t random_unwinding(const struct arch *arch, const struct capture *capture,
				 uint64_t seed, struct unwind_inputs *inputs)
{
	const struct raw_stack stack = {
		.regs = bytes_of(capture->words, 8 * ARCH_MAX_REGISTERS),
		.regs_mask = arch_register_mask(arch),
		.memory = bytes_of(capture->words + ARCH_MAX_REGISTERS, 8 * TRIAL_WORDS),
	};
	struct unwinder unwinder;
	uint64_t print = 0;

	require(unwinder_init(&unwinder, arch, &stack, 0));
	unwinder_list_inputs(&unwinder, inputs);
	for (int i = 0; i < TRIAL_STEPS; i++) {
		print = fingerprint(print, unwinder_pc(&unwinder));

		const enum stack_cut cut = random_step(&unwinder, &seed);

		if (cut)
			return fingerprint(print, cut);
	}
	return print;
}

static void only_the_listed_inputs_steer_an_unwinding(void **state UNUSED)
{
	struct unwind_inputs inputs = { 0 };
	size_t most = 0;

	for (uint64_t round = 0, seed = 5; round < 20000; round++) {
		const struct arch *arch = round % 2 ? &arch_x86_64 : &arch_aarch64;
		const struct raw_stack all = { .regs_mask = arch_register_mask(arch) };
		const uint64_t steps = random_next(&seed);
		struct capture first, second;

		for (size_t i = 0; i < ARRAY_SIZE(first.words); i++) {
			first.words[i] = random_stack_address(&seed);
			second.words[i] = random_stack_address(&seed);
		}
		first.words[raw_register_offset(&all, arch, arch->sp) / 8] = SP;

		const uint64_t result = random_unwinding(arch, &first, steps, &inputs);

		vec_for_each(input, &inputs) {
			const size_t i = *input & INPUT_IN_REGS ? (*input & ~INPUT_IN_REGS) / 8 :
								  ARCH_MAX_REGISTERS + *input / 8;

			second.words[i] = first.words[i];
		}
		most = MAX(most, inputs.count);
		assert_int_equal(random_unwinding(arch, &second, steps, &inputs), result);
	}
	assert_true(most > 2 + TRIAL_STEPS);
	vec_deinit(&inputs);
}

static void a_saved_register_is_no_input_until_it_is_used(void **state UNUSED)
{
	const uint64_t memory[] = { SP + 16, 0x401000, 0, 0x402000 };
	struct unwinder unwinder =
		unwinder_at("x86_64", (struct start){ 0 }, bytes_of(memory, sizeof(memory)));
	AUTO_FREE struct unwind_rule *rule = framed_rule(unwinder.arch, 16, -8);
	struct unwind_inputs inputs = { 0 };

	unwinder_list_inputs(&unwinder, &inputs);
	inputs.count = 0;
	assert_int_equal(unwinder_follow_rule(&unwinder, rule), CUT_NONE);
	assert_int_equal(inputs.count, 1);
	assert_int_equal(inputs.items[0], 8);
	rule->cfa_register = unwinder.arch->fp;
	assert_int_equal(unwinder_follow_rule(&unwinder, rule), CUT_NONE);
	assert_int_equal(inputs.count, 3);
	assert_int_equal(inputs.items[1], 0);
	vec_deinit(&inputs);
}

static void a_frame_pointer_must_point_up_into_the_copy(void **state UNUSED)
{
	const uint64_t memory[] = { 0, SP + 8, 0x401234 };
	const struct {
		uint64_t fp;
		enum stack_cut cut;
	} cases[] = {
		{ 0, CUT_NO_RULE },	     { SP - 8, CUT_NO_RULE },	    { SP + 1, CUT_NO_RULE },
		{ SP + 16, CUT_COPY_ENDED }, { -UINT64_C(8), CUT_NO_RULE }, { SP + 8, CUT_NONE }
	};
	struct unwinder unwinder;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unwinder = unwinder_at("x86_64", (struct start){ .fp = cases[i].fp },
				       bytes_of(memory, sizeof(memory)));
		assert_int_equal(unwinder_follow_frame_pointer(&unwinder), cases[i].cut);
	}
	/* That frame points at itself. */
	assert_int_equal(unwinder_follow_frame_pointer(&unwinder), CUT_NO_RULE);
}

static void a_frame_pointer_that_was_just_pushed_does_not_skip_the_caller(void **state UNUSED)
{
	const uint64_t memory[] = { SP + 16, 0x401000, 0, 0x402000 };
	struct unwinder unwinder = unwinder_at("x86_64", (struct start){ .fp = SP + 16 },
					       bytes_of(memory, sizeof(memory)));

	unwinder_finish_prologue(&unwinder);
	assert_int_equal(unwinder_follow_frame_pointer(&unwinder), CUT_NONE);
	assert_int_equal(unwinder_pc(&unwinder), 0x401000);
}

static void aarch64_returns_through_its_link_register_and_strips_signatures(void **state UNUSED)
{
	/* A frame of 32 bytes with no rule, then one of 48; each has its record at the foot. */
	const uint64_t memory[] = { SP + 32, 0x00a5000000402000, 0, 0, 0, 0x0013000000403000 };
	struct unwinder unwinder =
		unwinder_at("aarch64", (struct start){ 0x400000, SP, 0x401000, 0 },
			    bytes_of(memory, sizeof(memory)));
	AUTO_FREE struct unwind_rule *rule = framed_rule(unwinder.arch, 48, -40);

	assert_int_equal(unwinder_follow_call(&unwinder), CUT_NONE);
	assert_int_equal(unwinder_pc(&unwinder), 0x401000);
	assert_int_equal(unwinder_follow_frame_pointer(&unwinder), CUT_NONE);
	assert_int_equal(unwinder_pc(&unwinder), 0x402000);
	assert_int_equal(unwinder_follow_rule(&unwinder, rule), CUT_NONE);
	assert_int_equal(unwinder_pc(&unwinder), 0x403000);
	assert_int_equal(unwinder.floor, SP + 80);
}

static void the_signature_starts_where_the_kernels_addresses_end(void **state UNUSED)
{
	static const unsigned sizes[] = { 36, 39, 42, 47, 48, 52 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const uint64_t top = (UINT64_C(1) << sizes[i]) - 1, caller = top - 0x1003;
		const uint64_t signature = UINT64_MAX >> 9 & ~top;
		struct unwinder unwinder = unwinder_at(
			"aarch64", (struct start){ 0x400000, SP, caller | signature, top },
			(struct bytes){ 0 });

		assert_int_equal(unwinder_follow_call(&unwinder), CUT_NONE);
		assert_int_equal(unwinder_pc(&unwinder), caller);
	}
}

static void aarch64_is_frameless_until_it_moves_the_stack_pointer_or_calls(void **state UNUSED)
{
	static const struct {
		uint32_t word;
		bool frameless;
	} cases[] = {
		{ 0x8b2463e4, true },  /* add x4, sp, x4 */
		{ 0x910003fd, true },  /* mov x29, sp */
		{ 0xf100041f, true },  /* cmp x0, #1 */
		{ 0xf240001f, true },  /* tst x0, #1 */
		{ 0xa94153f3, true },  /* ldp x19, x20, [sp, #16] */
		{ 0xf8408420, true },  /* ldr x0, [x1], #8 */
		{ 0xa9b87bfd, false }, /* stp x29, x30, [sp, #-128]! */
		{ 0x6dbf27e8, false }, /* stp d8, d9, [sp, #-16]! */
		{ 0xf81f0ffe, false }, /* str x30, [sp, #-16]! */
		{ 0xd10043ff, false }, /* sub sp, sp, #16 */
		{ 0xcb2c63ff, false }, /* sub sp, sp, x12 */
		{ 0x927be93f, false }, /* and sp, x9, #-32 */
		{ 0x043f57ff, false }, /* addvl sp, sp, #-1 */
		{ 0x94000010, false }, /* bl */
		{ 0xd63f0020, false }, /* blr x1 */
	};
	const uint32_t nop = 0xd503201f, ret = 0xd65f03c0;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const uint32_t words[] = { nop, ret, nop, cases[i].word, nop };
		const struct bytes code = bytes_of(words, sizeof(words));

		/* Only a jump leads past the ret, perhaps from where there is a frame. */
		for (size_t at = 0; at < ARRAY_SIZE(words); at++)
			assert_int_equal(arch_aarch64.is_frameless(code, 4 * at),
					 at < 2 || cases[i].frameless);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rule_restores_the_caller_until_the_copy_ends),
		cmocka_unit_test(a_rule_that_does_not_move_up_the_stack_is_refused),
		cmocka_unit_test(the_plt_expression_knows_whether_the_stub_has_pushed),
		cmocka_unit_test(any_expression_ends_in_a_step_up_or_a_cut),
		cmocka_unit_test(only_the_listed_inputs_steer_an_unwinding),
		cmocka_unit_test(a_saved_register_is_no_input_until_it_is_used),
		cmocka_unit_test(a_frame_pointer_must_point_up_into_the_copy),
		cmocka_unit_test(a_frame_pointer_that_was_just_pushed_does_not_skip_the_caller),
		cmocka_unit_test(aarch64_returns_through_its_link_register_and_strips_signatures),
		cmocka_unit_test(the_signature_starts_where_the_kernels_addresses_end),
		cmocka_unit_test(aarch64_is_frameless_until_it_moves_the_stack_pointer_or_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
