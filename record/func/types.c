#include "record/func/types.h"

#include <ctype.h>
#include <dwarf.h>

#include "bpf/func.h"
#include "format/base/vec.h"
#include "format/payload/value.h"

#define MAX_DEPTH 6	  /* of structs and arrays within each other */
#define MAX_TYPES 56	  /* for one argument, so that 16 of them stay within a signature's limit */
#define MAX_CHILDREN 4096 /* of one entry: false sibling links could lead round for ever */
#define MAX_ENUMERATORS 512
#define DW_AT_GO_KIND 0x2900

static const struct shape text = { .kind = SHAPE_TEXT };
const struct shape shape_address = { .kind = SHAPE_NUMBER, 8, STYLE_ADDRESS };
const struct shape shape_string = { .kind = SHAPE_POINTER, 8, .inner = &text };
const struct shape shape_counted_string = { .kind = SHAPE_POINTER, 8, .inner = &text };

struct converter {
	struct arena *arena;
	unsigned types_left;
};

struct members {
	struct member *items;
	size_t count, capacity;
};

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	bool flag;

	if (!dwarf_attr_integrate(die, attribute, &found))
		return otherwise;
	if (!dwarf_formflag(&found, &flag))
		return flag;
	return dwarf_formudata(&found, &number) ? otherwise : number;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	const char *string = dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));

	return string ? string : "";
}

const char *identifier_make(struct arena *arena, const char *name)
{
	char *copy = arena_string(arena, bytes_of(name, strnlen(name, IDENTIFIER_MAX_SIZE)));

	for (char *letter = copy; *letter; letter++)
		if (!isascii(*letter) || !isalnum(*letter))
			*letter = '_';
	return *copy ? copy : "_";
}

bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}

static bool is_pointer(Dwarf_Die *type)
{
	const int tag = dwarf_tag(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

static bool is_struct(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static bool is_char(Dwarf_Die *type)
{
	return dwarf_bytesize(type) == 1 && !strcmp(die_string(type, DW_AT_name), "char");
}

uint64_t type_size(Dwarf_Die *type)
{
	Dwarf_Word size;

	if (is_pointer(type))
		return sizeof(uint64_t);
	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

static struct shape *shape_new(struct arena *arena, struct shape shape)
{
	return memcpy(arena_new(arena, struct shape), &shape, sizeof(shape));
}

const struct shape *shape_number(struct arena *arena, enum number_style style, uint32_t size)
{
	return shape_new(arena, (struct shape){ .kind = SHAPE_NUMBER, size, style });
}

/* Numbers. */

static const struct shape *convert_base(struct arena *arena, Dwarf_Die *type, uint32_t size)
{
	static const struct constant truths[] = { { "false", 0, UINT64_MAX },
						  { "true", 1, UINT64_MAX } };

	switch (die_number(type, DW_AT_encoding, 0)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return shape_number(arena, STYLE_SIGNED, size);
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return shape_number(arena, STYLE_UNSIGNED, size);
	case DW_ATE_boolean:
		return shape_new(arena, (struct shape){ .kind = SHAPE_NUMBER,
							size,
							.count = 2,
							.constants = truths });
	case DW_ATE_float:
		return size == 4 || size == 8 ? shape_number(arena, STYLE_REAL, size) : NULL;
	default:
		return NULL;
	}
}

static const struct shape *convert_enum(struct arena *arena, Dwarf_Die *type, uint32_t size)
{
	struct constant constants[MAX_ENUMERATORS];
	struct shape shape = { .kind = SHAPE_NUMBER, size, STYLE_SIGNED };
	Dwarf_Die die;

	if (type_of(type, &die) && die_number(&die, DW_AT_encoding, 0) != DW_ATE_signed &&
	    die_number(&die, DW_AT_encoding, 0) != DW_ATE_signed_char)
		shape.style = STYLE_UNSIGNED;
	for (int end = dwarf_child(type, &die); !end && shape.count < MAX_ENUMERATORS;
	     end = dwarf_siblingof(&die, &die))
		constants[shape.count++] =
			(struct constant){ identifier_make(arena, die_string(&die, DW_AT_name)),
					   die_number(&die, DW_AT_const_value, 0), UINT64_MAX };

	const size_t bytes = shape.count * sizeof(*constants);

	shape.constants = memcpy(arena_alloc(arena, bytes), constants, bytes);
	return shape_new(arena, shape);
}

/* Structs, arrays and pointers. */

static const struct shape *convert(struct converter *converter, Dwarf_Die *type, unsigned depth);

/* DWARF before version 4 counts a bit field's offset from the top of its unit of storage. */
static uint64_t member_bit_offset(Dwarf_Die *die, uint64_t unit_size)
{
	const uint64_t bits = 8 * die_number(die, DW_AT_data_member_location, 0);

	if (!dwarf_hasattr(die, DW_AT_bit_offset))
		return die_number(die, DW_AT_data_bit_offset, bits);
	return bits + 8 * die_number(die, DW_AT_byte_size, unit_size) -
	       die_number(die, DW_AT_bit_offset, 0) - die_number(die, DW_AT_bit_size, 0);
}

static bool takes_room(Dwarf_Die *die)
{
	return (dwarf_tag(die) == DW_TAG_member || dwarf_tag(die) == DW_TAG_inheritance) &&
	       !dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_virtuality);
}

/* The members of base classes and of nameless structs count as the struct's own. */
static void add_members(struct converter *converter, Dwarf_Die *parent, uint64_t base,
			unsigned depth, struct members *members)
{
	Dwarf_Die die, type;
	unsigned seen = 0;

	for (int end = dwarf_child(parent, &die);
	     !end && seen++ < MAX_CHILDREN && converter->types_left;
	     end = dwarf_siblingof(&die, &die)) {
		if (!takes_room(&die) || !type_of(&die, &type))
			continue;

		const char *name = die_string(&die, DW_AT_name);
		const uint64_t offset = base + member_bit_offset(&die, type_size(&type));
		const uint64_t width = die_number(&die, DW_AT_bit_size, 0);

		if (offset >= 8 * FUNC_MAX_COPY || width > 56 || (!width && offset % 8))
			continue;
		if (!*name && is_struct(&type) && depth < MAX_DEPTH) {
			converter->types_left--;
			add_members(converter, &type, offset, depth + 1, members);
			continue;
		}

		const struct shape *shape = *name ? convert(converter, &type, depth + 1) : NULL;

		if (shape && (!width || shape->kind == SHAPE_NUMBER))
			vec_push(members, (struct member){ identifier_make(converter->arena, name),
							   shape, offset, width });
	}
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return COMPARE(a->bit_offset, b->bit_offset);
}

/* Rust reorders members. */
static const struct shape *convert_struct(struct converter *converter, Dwarf_Die *type,
					  uint32_t size, unsigned depth)
{
	struct members members = { 0 };
	struct shape shape = { .kind = SHAPE_STRUCT, size };
	uint64_t end = 0;

	add_members(converter, type, 0, depth, &members);
	vec_sort(&members, compare_members);

	struct member *kept = arena_alloc(converter->arena, members.count * sizeof(*kept));

	vec_for_each(member, &members) {
		const uint64_t bits = member->bit_size ? member->bit_size : 8 * member->shape->size;

		if (member->bit_offset < end || member->bit_offset + bits > 8 * (uint64_t)size)
			continue;
		end = member->bit_offset + bits;
		kept[shape.count++] = *member;
	}
	vec_deinit(&members);
	shape.members = kept;
	return shape.count ? shape_new(converter->arena, shape) : NULL;
}

static const struct shape *convert_array(struct converter *converter, Dwarf_Die *type,
					 uint32_t size, unsigned depth)
{
	Dwarf_Die item;

	if (!type_of(type, &item))
		return NULL;
	if (is_char(&item))
		return shape_new(converter->arena, (struct shape){ .kind = SHAPE_TEXT, size });

	const struct shape *inner = convert(converter, &item, depth + 1);

	if (!inner || inner->size != type_size(&item))
		return NULL;
	return shape_new(converter->arena,
			 (struct shape){ .kind = SHAPE_ARRAY, size, .inner = inner });
}

static const struct shape *convert_pointer(struct converter *converter, Dwarf_Die *type,
					   unsigned depth)
{
	const struct shape *inner = NULL;
	Dwarf_Die target;

	if (!type_of(type, &target))
		return &shape_address;
	if (is_char(&target) && dwarf_tag(type) == DW_TAG_pointer_type)
		return &shape_string;
	/* Within a struct, only strings are followed. */
	if (is_struct(&target) && !depth)
		inner = convert(converter, &target, depth + 1);
	if (!inner || inner->kind != SHAPE_STRUCT)
		return &shape_address;
	return shape_new(converter->arena,
			 (struct shape){ .kind = SHAPE_POINTER, 8, .inner = inner });
}

/* Go's string and Rust's &str: a pointer, then a length. */
static bool is_counted_string(Dwarf_Die *type)
{
	const char *name = die_string(type, DW_AT_name);
	Dwarf_Die first;

	if (type_size(type) != 16 || dwarf_child(type, &first))
		return false;
	if (!strcmp(name, "string"))
		return dwarf_hasattr(type, DW_AT_GO_KIND);
	return !strcmp(name, "&str") && !strcmp(die_string(&first, DW_AT_name), "data_ptr");
}

static const struct shape *convert(struct converter *converter, Dwarf_Die *type, unsigned depth)
{
	const uint64_t size = type_size(type);

	if (!size || size > SIGNATURE_MAX_SIZE || depth > MAX_DEPTH || !converter->types_left)
		return NULL;
	converter->types_left--;
	if (is_pointer(type))
		return convert_pointer(converter, type, depth);
	if (is_struct(type) && is_counted_string(type))
		return &shape_counted_string;
	if (is_struct(type))
		return convert_struct(converter, type, size, depth);
	if (dwarf_tag(type) == DW_TAG_array_type)
		return convert_array(converter, type, size, depth);
	if (size > sizeof(uint64_t))
		return NULL;
	if (dwarf_tag(type) == DW_TAG_enumeration_type)
		return convert_enum(converter->arena, type, size);
	if (dwarf_tag(type) == DW_TAG_base_type)
		return convert_base(converter->arena, type, size);
	return NULL;
}

const struct shape *shape_of_type(struct arena *arena, Dwarf_Die *type)
{
	return convert(&(struct converter){ arena, MAX_TYPES }, type, 0);
}

/* Calling conventions. */

static enum type_class classify(Dwarf_Die *type, unsigned *budget);

/* A method may be a destructor, and a member may be unaligned: either changes how it is passed. */
static bool holds_only_integers(Dwarf_Die *type, unsigned *budget)
{
	Dwarf_Die die, part;
	int end = dwarf_child(type, &die);

	if (end)
		return false;
	for (; !end; end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_member || !type_of(&die, &part))
			return false;

		const enum type_class class = classify(&part, budget);
		const uint64_t offset = die_number(&die, DW_AT_data_member_location, 0);

		if (class != CLASS_INTEGERS &&
		    (class != CLASS_INTEGER || offset & (type_size(&part) - 1)))
			return false;
	}
	return true;
}

static enum type_class classify(Dwarf_Die *type, unsigned *budget)
{
	const uint64_t size = type_size(type), encoding = die_number(type, DW_AT_encoding, 0);
	const int tag = dwarf_tag(type);
	Dwarf_Die item;

	if (!size || !*budget || die_number(type, DW_AT_alignment, 0) > 8)
		return CLASS_OTHER;
	--*budget;
	if (is_struct(type) || tag == DW_TAG_union_type)
		return holds_only_integers(type, budget) ? CLASS_INTEGERS : CLASS_OTHER;
	if (tag == DW_TAG_array_type && !dwarf_hasattr(type, DW_AT_GNU_vector) &&
	    type_of(type, &item) && classify(&item, budget) == CLASS_INTEGER)
		return CLASS_INTEGERS;
	if (size > sizeof(uint64_t) || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_decimal_float)
		return CLASS_OTHER;
	if (encoding == DW_ATE_float)
		return CLASS_FLOAT;
	if (is_pointer(type) || tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type)
		return CLASS_INTEGER;
	return CLASS_OTHER;
}

enum type_class type_classify(Dwarf_Die *type)
{
	return classify(type, &(unsigned){ 256 });
}
