/*
 * There are two witnesses to where an argument is, and neither is always right. The calling
 * convention binds a compiler only where unknown code may call the function, or where it does not
 * optimise. DWARF's location is often a slot that the prologue has yet to fill. So each is believed
 * only where it is certain, and an argument that neither can place has no value.
 */
#include "record/func/prototype.h"

#include <dwarf.h>

#include "format/symbols/arch.h"
#include "record/func/machine.h"
#include "record/func/types.h"

#define WORD 8
#define MAX_CHILDREN 4096 /* of one entry: false sibling links could lead round for ever */
#define MAX_ORIGINS 8

static const struct argument_registers *argument_registers(bool is_go)
{
	return is_go ? &convention.go : &convention.c;
}

static void add_load(struct argument *argument, enum load_source source, uint64_t operand,
		     uint32_t at, uint32_t size)
{
	argument->loads[argument->load_count++] = (struct func_load){ operand, at, size, source };
}

const char *argument_name(struct arena *arena, size_t index)
{
	AUTO_FREE char *name = mem_printf("arg%zu", index + 1);

	return arena_strdup(arena, name);
}

/* The calling convention. */

/* What the arguments so far have taken. */
struct allocation {
	const struct argument_registers *registers;
	size_t integers, floats, stack_bytes;
};

static void allocate_stack(struct allocation *taken, struct argument *argument)
{
	if (argument->size <= ARGUMENT_MAX_SIZE)
		add_load(argument, LOAD_STACK, convention.pushed_bytes + taken->stack_bytes, 0,
			 argument->size);
	taken->stack_bytes += roundup(argument->size, WORD);
}

static void allocate_integers(struct allocation *taken, struct argument *argument)
{
	if (taken->integers + howmany(argument->size, WORD) > taken->registers->count) {
		if (!convention.fills_gaps)
			taken->integers = taken->registers->count;
		allocate_stack(taken, argument);
		return;
	}
	for (uint32_t at = 0; at < argument->size; at += WORD)
		add_load(argument, LOAD_REGISTER, taken->registers->numbers[taken->integers++], at,
			 MIN(WORD, argument->size - at));
}

/* False if the convention says nothing simple of this argument, and so of none that follows. */
static bool allocate(struct allocation *taken, struct argument *argument, enum type_class class)
{
	if (class == CLASS_OTHER)
		return false;
	if (class == CLASS_FLOAT) {
		/* BPF cannot read floating-point registers. */
		if (taken->floats++ >= convention.float_registers)
			allocate_stack(taken, argument);
	} else if (argument->size <= 2 * WORD) {
		allocate_integers(taken, argument);
	} else if (convention.stacks_large_structs) {
		allocate_stack(taken, argument);
	} else {
		allocate_integers(taken, &(struct argument){ .size = WORD });
	}
	return true;
}

void prototype_place_scalars(struct prototype *prototype, bool is_go)
{
	struct allocation taken = { .registers = argument_registers(is_go) };

	for (struct argument *argument = prototype->args;
	     argument < prototype->args + prototype->count; argument++) {
		allocate(&taken, argument,
			 argument->shape->style == STYLE_REAL ? CLASS_FLOAT : CLASS_INTEGER);
		/* Go lays out its stack in another way. */
		if (is_go && argument->loads[0].source == LOAD_STACK)
			argument->load_count = 0;
	}
}

/* The parameters in DWARF. */

struct parameters {
	Dwarf_Die items[PROTOTYPE_MAX_ARGS];
	size_t count;
	bool has_result; /* Go lists its results among them; this is the first */
	Dwarf_Die result;
};

struct subject {
	const struct function *function;
	Dwarf_Die die;	  /* of this copy of the function */
	Dwarf_Die origin; /* of the function as it was written */
	int language;
	struct parameters written, compiled;
};

/* The entry that @die is a compiled copy of, or else @die. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0;
	     i < MAX_ORIGINS &&
	     dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &next);
	     i++)
		die = next;
	return die;
}

static void list_parameters(Dwarf_Die *parent, bool nested, struct parameters *list)
{
	Dwarf_Die die;
	unsigned seen = 0;

	for (int end = dwarf_child(parent, &die); !end && seen++ < MAX_CHILDREN;
	     end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_GNU_formal_parameter_pack && !nested)
			list_parameters(&die, true, list);
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;
		if (!die_number(&die, DW_AT_variable_parameter, false)) {
			if (list->count < PROTOTYPE_MAX_ARGS)
				list->items[list->count++] = die;
		} else if (!list->has_result) {
			list->has_result = true;
			list->result = die;
		}
	}
}

/* The entry that has the location of parameter @index, or NULL if the compiler has dropped it. */
static Dwarf_Die *compiled_parameter(struct subject *subject, size_t index)
{
	for (size_t i = 0; i < subject->compiled.count; i++)
		if (origin_of(subject->compiled.items[i]).addr ==
		    subject->written.items[index].addr)
			return &subject->compiled.items[i];
	return NULL;
}

/* Locations. */

struct location {
	Dwarf_Op *ops;
	size_t count;
	bool is_listed; /* for the entry in particular, and not for the function as a whole */
};

/* GCC lists an empty range first where a parameter is assigned to before any instruction. */
static struct location location_at_entry(Dwarf_Die *die, unsigned name, uint64_t entry)
{
	struct location location = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	if (!die || !dwarf_attr(die, name, &attribute))
		return location;
	while ((at = dwarf_getlocations(&attribute, at, &base, &start, &end, &location.ops,
					&location.count)) > 0) {
		location.is_listed = start != 0;
		if (start == entry || (start < entry && entry < end))
			return location;
	}
	return (struct location){ 0 };
}

static bool is_argument_register(const struct subject *subject, unsigned number)
{
	const struct argument_registers *registers = argument_registers(subject->function->is_go);

	return memchr(registers->numbers, (int)number, registers->count);
}

/* Whether @op is an address among the caller's arguments, which a prologue does not move. */
static bool find_on_stack(struct subject *subject, const Dwarf_Op *op, bool is_listed,
			  uint64_t *offset)
{
	const struct location base =
		location_at_entry(&subject->die, DW_AT_frame_base, subject->function->address);
	const bool from_cfa =
		op->atom == DW_OP_call_frame_cfa || (op->atom == DW_OP_fbreg && base.count == 1 &&
						     base.ops->atom == DW_OP_call_frame_cfa);

	*offset = op->atom == DW_OP_call_frame_cfa ? 0 : op->number;
	/* A Go caller also reserves room there for arguments that it passes in registers. */
	if (from_cfa && (is_listed || !subject->function->is_go))
		*offset += convention.pushed_bytes;
	else if (!is_listed || op->atom != DW_OP_breg0 + arch_native()->sp)
		return false;
	return (int64_t)*offset >= convention.pushed_bytes;
}

static bool is_literal(const Dwarf_Op *op, uint64_t *value)
{
	*value = op->number;
	if (op->atom < DW_OP_lit0 || op->atom > DW_OP_lit31)
		return op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts;
	*value = op->atom - DW_OP_lit0;
	return true;
}

/* Adds the load of the @size bytes at @at, which @piece locates. */
static bool place_piece(struct subject *subject, struct argument *argument, struct location piece,
			uint32_t at, uint64_t size)
{
	const Dwarf_Op *op = piece.ops;
	uint64_t operand;

	if (!piece.count || !size || size > argument->size - at ||
	    argument->load_count == ARGUMENT_MAX_LOADS)
		return false;
	if (piece.count == 1 && op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31 && size <= WORD &&
	    is_argument_register(subject, op->atom - DW_OP_reg0))
		add_load(argument, LOAD_REGISTER, op->atom - DW_OP_reg0, at, size);
	else if (piece.count == 1 && find_on_stack(subject, op, piece.is_listed, &operand))
		add_load(argument, LOAD_STACK, operand, at, size);
	/* Elsewhere, a constant may be what the function's first statement assigns. */
	else if (subject->function->is_clone && piece.count == 2 && size <= WORD &&
		 op[1].atom == DW_OP_stack_value && is_literal(op, &operand))
		add_load(argument, LOAD_CONSTANT, operand, at, size);
	else
		return false;
	return true;
}

static bool place_by_location(struct subject *subject, Dwarf_Die *die, struct argument *argument)
{
	struct location piece = location_at_entry(die, DW_AT_location, subject->function->address);
	uint32_t at = 0;

	if (argument->size <= WORD &&
	    die_number(die, DW_AT_const_value, 0) == die_number(die, DW_AT_const_value, 1)) {
		add_load(argument, LOAD_CONSTANT, die_number(die, DW_AT_const_value, 0), 0,
			 argument->size);
		return true;
	}
	for (size_t left = piece.count; left;
	     left -= piece.count + 1, piece.ops += piece.count + 1) {
		for (piece.count = 0;
		     piece.count < left && piece.ops[piece.count].atom != DW_OP_piece;)
			piece.count++;
		if (piece.count == left)
			return !at && place_piece(subject, argument, piece, 0, argument->size);
		if (!place_piece(subject, argument, piece, at, piece.ops[piece.count].number))
			return false;
		at += piece.ops[piece.count].number;
	}
	return at == argument->size;
}

/* Whether the convention holds. */

static bool is_c_or_cplusplus(int language)
{
	/* C89, C, C++, C99, C++03, C++11, C11, C++14, C++17, C++20, C17, C++23 and C23. */
	static const uint8_t codes[] = { 1,    2,    4,	   0xc,	 0x19, 0x1a, 0x1d,
					 0x21, 0x2a, 0x2b, 0x2c, 0x3a, 0x3e };

	return language > 0 && language <= UINT8_MAX && memchr(codes, language, sizeof(codes));
}

/* Unoptimised code gives every parameter one slot in its frame. */
static bool is_unoptimised(struct subject *subject)
{
	for (size_t i = 0; i < subject->written.count; i++) {
		const struct location location = location_at_entry(
			compiled_parameter(subject, i), DW_AT_location, subject->function->address);

		if (!location.count || location.is_listed ||
		    (location.ops->atom != DW_OP_fbreg &&
		     (location.ops->atom < DW_OP_breg0 || location.ops->atom > DW_OP_breg31)))
			return false;
	}
	return true;
}

static bool has_normal_convention(struct subject *subject)
{
	return !subject->function->is_clone &&
	       die_number(&subject->die, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
}

static bool follows_convention(struct subject *subject)
{
	if (!has_normal_convention(subject))
		return false;
	if (subject->language == DW_LANG_Rust)
		return is_unoptimised(subject);
	return is_c_or_cplusplus(subject->language) &&
	       (die_number(&subject->die, DW_AT_external, false) || is_unoptimised(subject));
}

/* Rust promises no convention. In practice it passes scalars as C does, and a slice as two. */
static enum type_class class_in(const struct subject *subject, Dwarf_Die *type)
{
	const enum type_class class = type_classify(type);

	if (subject->language != DW_LANG_Rust || class == CLASS_INTEGER || class == CLASS_FLOAT)
		return class;
	return *die_string(type, DW_AT_name) == '&' && type_size(type) == 2 * WORD ?
		       CLASS_INTEGERS :
		       CLASS_OTHER;
}

/* Sets aside the register for the address of a result in memory. False if there may be one. */
static bool allocate_result(struct subject *subject, struct allocation *taken)
{
	Dwarf_Die type;

	if (!convention.result_address_is_argument || !type_of(&subject->die, &type))
		return true;

	const uint64_t size = type_size(&type);
	const bool in_memory = size > 2 * WORD && dwarf_tag(&type) != DW_TAG_base_type &&
			       dwarf_tag(&type) != DW_TAG_array_type;

	taken->integers = in_memory;
	return in_memory || class_in(subject, &type) != CLASS_OTHER ||
	       (subject->language == DW_LANG_Rust && size <= WORD);
}

/* The whole prototype. */

static const char *name_argument(const struct prototype *prototype, Dwarf_Die *die,
				 struct arena *arena)
{
	const char *name = identifier_make(arena, die_string(die, DW_AT_name));
	bool usable = strcmp(name, "_");

	for (size_t i = 0; i < prototype->count; i++)
		usable = usable && strcmp(prototype->args[i].name, name);
	return usable ? name : argument_name(arena, prototype->count);
}

static void describe_arguments(struct subject *subject, struct prototype *prototype,
			       struct arena *arena)
{
	struct allocation taken = { .registers = &convention.c };
	bool conventional = follows_convention(subject) && allocate_result(subject, &taken);

	for (size_t i = 0; i < subject->written.count; i++, prototype->count++) {
		Dwarf_Die *written = &subject->written.items[i], type;
		Dwarf_Die *compiled = compiled_parameter(subject, i);
		struct argument *argument = &prototype->args[i];

		argument->name = name_argument(prototype, written, arena);
		if (!type_of(written, &type)) {
			conventional = false;
			continue;
		}
		argument->size = MIN(type_size(&type), SIGNATURE_MAX_SIZE);
		if (argument->size <= ARGUMENT_MAX_SIZE)
			argument->shape = shape_of_type(arena, &type);
		conventional = conventional && allocate(&taken, argument, class_in(subject, &type));
		if (!conventional && argument->shape && compiled &&
		    !place_by_location(subject, compiled, argument))
			argument->load_count = 0;
	}
}

static void describe_result(struct subject *subject, struct prototype *prototype,
			    struct arena *arena)
{
	Dwarf_Die type;

	if (!type_of(subject->written.has_result ? &subject->written.result : &subject->die, &type))
		return;
	/* Rust's () and ! have no size. */
	if (!type_size(&type) && subject->language == DW_LANG_Rust)
		return;

	const struct shape *shape = shape_of_type(arena, &type);

	prototype->result = shape && shape->kind == SHAPE_NUMBER ? shape : &shape_address;
	prototype->result_is_string = shape == &shape_string;
	/* GCC drops an unused result only from a clone that is called NAME.isra.N. */
	prototype->result_is_certain = type_classify(&type) == CLASS_INTEGER &&
				       (has_normal_convention(subject) ||
					(strstr(subject->function->symbol, ".constprop.") &&
					 !strstr(subject->function->symbol, ".isra.")));
}

/* Assembly has entries for functions too, and so has -g1, but none for any type. */
static bool has_types(struct subject *subject)
{
	Dwarf_Die unit, die;
	unsigned seen = 0;

	if (subject->language == DW_LANG_Mips_Assembler)
		return false;
	if (subject->written.count || subject->function->is_go ||
	    dwarf_hasattr_integrate(&subject->die, DW_AT_type))
		return true;
	if (!dwarf_diecu(&subject->origin, &unit, NULL, NULL))
		return false;
	for (int end = dwarf_child(&unit, &die); !end && seen++ < MAX_CHILDREN;
	     end = dwarf_siblingof(&die, &die))
		if (dwarf_tag(&die) == DW_TAG_base_type || dwarf_tag(&die) == DW_TAG_imported_unit)
			return true;
	return false;
}

bool prototype_from_dwarf(struct prototype *prototype, const struct function *function,
			  struct debuginfo *dwarf, struct arena *arena)
{
	struct subject subject = { .function = function };
	Dwarf_Die unit;

	if (!dwarf || !debuginfo_function(dwarf, function->address, &subject.die))
		return false;
	subject.origin = origin_of(subject.die);
	subject.language = dwarf_srclang(dwarf_diecu(&subject.die, &unit, NULL, NULL));
	list_parameters(&subject.origin, false, &subject.written);
	list_parameters(&subject.die, false, &subject.compiled);
	/* Go lists the results of an inlinable function only with its compiled copy. */
	if (subject.compiled.has_result) {
		subject.written.has_result = true;
		subject.written.result = subject.compiled.result;
	}
	if (!has_types(&subject))
		return false;
	*prototype = (struct prototype){ .from_dwarf = true };
	describe_arguments(&subject, prototype, arena);
	describe_result(&subject, prototype, arena);
	return true;
}
