#include "format/resolve/unwind.h"

#include <dwarf.h>

#include "format/base/cursor.h"

#define EXPRESSION_MAX_DEPTH 16

/* A frame pointer further than this from the stack pointer is taken for some other number. */
#define FRAME_MAX_SIZE (8 * MiB)

/* The source of a value that was computed, from words that are inputs already. */
#define NO_SOURCE UINT32_MAX

static bool is_known(const struct unwinder *unwinder, uint64_t number)
{
	return number < ARCH_MAX_REGISTERS && unwinder->known & REGISTER_BIT(number);
}

static void load_register(struct unwinder *unwinder, unsigned number, uint64_t value,
			  uint32_t source)
{
	unwinder->registers[number] = value;
	unwinder->sources[number] = source;
	unwinder->known |= REGISTER_BIT(number);
}

static void set_register(struct unwinder *unwinder, unsigned number, uint64_t value)
{
	load_register(unwinder, number, value, NO_SOURCE);
}

static inline void note_input(const struct unwinder *unwinder, uint32_t source)
{
	if (unwinder->inputs && source != NO_SOURCE)
		vec_push(unwinder->inputs, source);
}

/* Steps take a register's value only through this, so that no input goes unlisted. */
static inline uint64_t use_register(const struct unwinder *unwinder, unsigned number)
{
	note_input(unwinder, unwinder->sources[number]);
	return unwinder->registers[number];
}

static uint64_t to_word(const struct arch *arch, uint64_t value)
{
	return arch->word_size == 4 ? (uint32_t)value : value;
}

/*
 * Pointer authentication signs a return address in the bits above the kernel's address size, which
 * no perf event tells. But no mapping reaches those bits, and no return address lies above them
 * all.
 */
static uint64_t address_bits_up_to(const struct arch *arch, uint64_t highest)
{
	return arch->address_bits | UINT64_MAX >> __builtin_clzll(highest | 1);
}

bool unwinder_init(struct unwinder *unwinder, const struct arch *arch,
		   const struct raw_stack *stack, uint64_t last_code)
{
	if (arch && stack->regs_32bit)
		arch = arch_by_machine(arch->compat_machine);
	if (!arch || !stack->regs.size)
		return false;
	*unwinder = (struct unwinder){ .arch = arch, .interrupted = true, .memory = stack->memory };
	for (unsigned i = 0; i < arch->register_count; i++) {
		const size_t offset = raw_register_offset(stack, arch, i);
		struct cursor in = cursor_over(stack->regs);

		cursor_take(&in, offset);
		if (stack->regs_mask & REGISTER_BIT(arch->perf_bit[i]) && cursor_left(&in) >= 8)
			load_register(unwinder, i, to_word(arch, cursor_u64(&in)),
				      INPUT_IN_REGS | offset);
	}
	unwinder->base = unwinder->floor = unwinder->registers[arch->sp];
	unwinder->address_bits =
		address_bits_up_to(arch, last_code | unwinder->base | unwinder_pc(unwinder));
	return is_known(unwinder, arch->pc) && is_known(unwinder, arch->sp);
}

void unwinder_list_inputs(struct unwinder *unwinder, struct unwind_inputs *inputs)
{
	const struct arch *arch = unwinder->arch;

	inputs->count = 0;
	unwinder->inputs = inputs;
	set_register(unwinder, arch->pc, use_register(unwinder, arch->pc));
	set_register(unwinder, arch->sp, use_register(unwinder, arch->sp));
}

bool unwinder_fp_is(const struct unwinder *unwinder, uint64_t value)
{
	return is_known(unwinder, unwinder->arch->fp) &&
	       use_register(unwinder, unwinder->arch->fp) == value;
}

static inline bool peek_word(const struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
	struct cursor in = cursor_over(unwinder->memory);

	cursor_take(&in, address - unwinder->base);
	*value = unwinder->arch->word_size == 8 ? cursor_u64(&in) : cursor_u32(&in);
	return cursor_ok(&in);
}

static bool read_word(const struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
	if (!peek_word(unwinder, address, value))
		return false;
	note_input(unwinder, address - unwinder->base);
	return true;
}

/* Expressions: the operations that compilers, linkers and C libraries use in frame information. */

struct machine {
	uint64_t stack[EXPRESSION_MAX_DEPTH];
	size_t depth;
	enum stack_cut failure;
};

static void fail(struct machine *machine, enum stack_cut why)
{
	machine->failure = machine->failure ?: why;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < EXPRESSION_MAX_DEPTH)
		machine->stack[machine->depth++] = value;
	else
		fail(machine, CUT_NO_RULE);
}

static uint64_t pop(struct machine *machine)
{
	if (machine->depth)
		return machine->stack[--machine->depth];
	fail(machine, CUT_NO_RULE);
	return 0;
}

static uint64_t combine(struct machine *machine, uint64_t atom)
{
	const uint64_t b = pop(machine), a = pop(machine);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	default:
		fail(machine, CUT_NO_RULE);
		return 0;
	}
}

static void execute(struct machine *machine, const struct unwinder *unwinder,
		    const struct unwind_op *op, uint64_t cfa)
{
	uint64_t value;

	switch (op->atom) {
	case DW_OP_constu:
		push(machine, op->first);
		break;
	case DW_OP_call_frame_cfa:
		push(machine, cfa);
		break;
	case DW_OP_bregx:
		if (is_known(unwinder, op->first))
			push(machine, use_register(unwinder, op->first) + op->second);
		else
			fail(machine, CUT_NO_RULE);
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + op->first);
		break;
	case DW_OP_deref:
		if (!read_word(unwinder, pop(machine), &value))
			fail(machine, CUT_COPY_ENDED);
		push(machine, value);
		break;
	case DW_OP_dup:
		value = pop(machine);
		push(machine, value);
		push(machine, value);
		break;
	case DW_OP_neg:
		push(machine, -pop(machine));
		break;
	case DW_OP_not:
		push(machine, ~pop(machine));
		break;
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	default:
		push(machine, combine(machine, op->atom));
	}
}

static enum stack_cut evaluate(const struct unwinder *unwinder, const struct unwind_op *op,
			       uint64_t cfa, uint64_t *value)
{
	struct machine machine = { 0 };

	for (; op->atom && !machine.failure; op++)
		execute(&machine, unwinder, op, cfa);
	*value = to_word(unwinder->arch, pop(&machine));
	return machine.failure;
}

/* Rules. */

static const struct unwind_saved *find_saved(const struct unwind_rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->count; i++)
		if (rule->saved[i].number == number)
			return &rule->saved[i];
	return NULL;
}

bool unwind_rule_is_outermost(const struct unwind_rule *rule)
{
	return !(rule->unchanged & REGISTER_BIT(rule->return_register)) &&
	       !find_saved(rule, rule->return_register);
}

enum frame_pointer_use unwind_rule_frame_pointer(const struct unwind_rule *rule,
						 const struct arch *arch)
{
	const struct unwind_saved *fp = find_saved(rule, arch->fp);

	if (!fp || rule->signal)
		return FP_UNTOUCHED;
	if (!arch->record_on_top)
		return find_saved(rule, arch->link) ? FP_OWN_FRAME : FP_OTHER_USE;
	/* A function that realigns its stack finds the CFA through its frame pointer. */
	if (rule->cfa_ops)
		return rule->cfa_ops->atom == DW_OP_bregx && rule->cfa_ops->first == arch->fp ?
			       FP_OWN_FRAME :
			       FP_OTHER_USE;
	if (rule->cfa_register == arch->fp && rule->cfa_offset == 2 * arch->word_size)
		return FP_OWN_FRAME;
	/* Just pushed, or popped again. */
	return rule->cfa_register == arch->sp && rule->cfa_offset <= 2 * arch->word_size ?
		       FP_UNTOUCHED :
		       FP_OTHER_USE;
}

static enum stack_cut find_cfa(const struct unwinder *unwinder, const struct unwind_rule *rule,
			       uint64_t *cfa)
{
	const struct arch *arch = unwinder->arch;

	if (unlikely(rule->cfa_ops))
		return evaluate(unwinder, rule->cfa_ops, 0, cfa);
	if (likely(is_known(unwinder, rule->cfa_register))) {
		*cfa = use_register(unwinder, rule->cfa_register) + rule->cfa_offset;
		return CUT_NONE;
	}

	/* Following a frame pointer lost the stack pointer, but this frame has a record too. */
	const struct unwind_saved *fp = find_saved(rule, arch->fp);

	if (arch->record_on_top || rule->signal || !fp || fp->ops || !is_known(unwinder, arch->fp))
		return CUT_NO_RULE;
	*cfa = use_register(unwinder, arch->fp) - fp->offset;
	return CUT_NONE;
}

static enum stack_cut restore(const struct unwinder *unwinder, const struct unwind_saved *saved,
			      uint64_t cfa, uint64_t *value, uint32_t *source)
{
	const uint64_t address = cfa + saved->offset;

	*source = NO_SOURCE;
	if (unlikely(saved->ops))
		return evaluate(unwinder, saved->ops, cfa, value);
	/* In an epilogue, compilers go on describing a register that has been popped. */
	if (unlikely(address < unwinder->floor) && saved->number != unwinder->arch->pc &&
	    is_known(unwinder, saved->number)) {
		*value = use_register(unwinder, saved->number);
		return CUT_NONE;
	}
	*source = address - unwinder->base;
	return peek_word(unwinder, address, value) ? CUT_NONE : CUT_COPY_ENDED;
}

/* Only a function that was interrupted can have left the stack pointer where its caller had it. */
static bool moves_up(const struct unwinder *unwinder, uint64_t cfa)
{
	return cfa > unwinder->floor || (cfa == unwinder->floor && unwinder->interrupted);
}

enum stack_cut unwinder_follow_rule(struct unwinder *unwinder, const struct unwind_rule *rule)
{
	const struct arch *arch = unwinder->arch;
	uint64_t cfa, values[ARCH_MAX_REGISTERS], restored = 0;
	uint32_t sources[ARCH_MAX_REGISTERS];
	enum stack_cut cut = find_cfa(unwinder, rule, &cfa);

	if (cut)
		return cut;
	/* A signal handler can have a stack of its own, anywhere. */
	if (!moves_up(unwinder, cfa) && !rule->signal)
		return CUT_BAD_FRAME;
	for (unsigned i = 0; i < rule->count; i++) {
		cut = restore(unwinder, &rule->saved[i], cfa, &values[i], &sources[i]);
		if (likely(!cut))
			restored |= REGISTER_BIT(i);
		else if (rule->saved[i].number == rule->return_register)
			return cut;
	}
	unwinder->known &= rule->unchanged;
	set_register(unwinder, arch->sp, cfa);
	for (unsigned i = 0; i < rule->count; i++)
		if (restored & REGISTER_BIT(i))
			load_register(unwinder, rule->saved[i].number, values[i], sources[i]);
	if (!is_known(unwinder, rule->return_register))
		return CUT_NO_RULE;
	set_register(unwinder, arch->pc,
		     use_register(unwinder, rule->return_register) & unwinder->address_bits);
	unwinder->floor = use_register(unwinder, arch->sp);
	unwinder->interrupted = rule->signal;
	return CUT_NONE;
}

void unwinder_finish_prologue(struct unwinder *unwinder)
{
	uint64_t top;

	if (unwinder->interrupted && read_word(unwinder, unwinder->floor, &top) && top &&
	    unwinder_fp_is(unwinder, top))
		set_register(unwinder, unwinder->arch->fp, unwinder->floor);
}

enum stack_cut unwinder_follow_frame_pointer(struct unwinder *unwinder)
{
	const struct arch *arch = unwinder->arch;

	if (!is_known(unwinder, arch->fp))
		return CUT_NO_RULE;

	const uint64_t record = use_register(unwinder, arch->fp);
	uint64_t fp, pc;

	if (record % arch->word_size || record - unwinder->floor > FRAME_MAX_SIZE)
		return CUT_NO_RULE;
	if (!read_word(unwinder, record, &fp) ||
	    !read_word(unwinder, record + arch->word_size, &pc))
		return CUT_COPY_ENDED;
	unwinder->known = 0;
	unwinder->floor = record + 2 * arch->word_size;
	unwinder->interrupted = false;
	set_register(unwinder, arch->fp, fp);
	set_register(unwinder, arch->pc, pc & unwinder->address_bits);
	if (arch->record_on_top)
		set_register(unwinder, arch->sp, unwinder->floor);
	return CUT_NONE;
}

enum stack_cut unwinder_follow_call(struct unwinder *unwinder)
{
	const struct arch *arch = unwinder->arch;

	if (!unwinder->interrupted || !is_known(unwinder, arch->link))
		return CUT_NO_RULE;

	uint64_t pc = use_register(unwinder, arch->link);

	if (arch->link == arch->pc) {
		if (!read_word(unwinder, unwinder->floor, &pc))
			return CUT_COPY_ENDED;
		unwinder->floor += arch->word_size;
	}
	unwinder->known &= arch->preserved;
	unwinder->interrupted = false;
	set_register(unwinder, arch->sp, unwinder->floor);
	set_register(unwinder, arch->pc, pc & unwinder->address_bits);
	return CUT_NONE;
}
