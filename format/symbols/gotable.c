/* Look-ups in a pclntab. The layouts are those of Go's src/runtime/symtab.go. */
#include "format/symbols/gotable.h"

#include "format/base/cursor.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* Among a function's value tables, and among its pointers to other data. */
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define NO_OFFSET UINT32_MAX

/* A value table is read from its start, so this bounds the time of a look-up. */
#define VALUES_MAX_SIZE (256 * KiB)
#define FIT_FUNCTIONS 512
#define FIT_TREES 16

static struct cursor cursor_from(struct bytes bytes, uint64_t offset)
{
	struct cursor in = cursor_over(bytes);

	cursor_take(&in, offset);
	return in;
}

/* 0 beyond the end. */
static uint32_t u32_at(struct bytes bytes, uint64_t index)
{
	struct cursor in = cursor_from(bytes, 4 * index);

	return cursor_u32(&in);
}

/* NULL unless a string that is not empty starts there. */
static const char *string_at(struct bytes strings, uint32_t offset)
{
	struct cursor in = cursor_from(strings, offset);

	in = cursor_over(cursor_take(&in, MIN(cursor_left(&in), NAME_MAX_SIZE)));

	const char *string = cursor_cstring(&in);

	return *string ? string : NULL;
}

bool go_table_parse(struct go_table *table, struct bytes image, uint64_t text)
{
	struct bytes *parts[] = { &table->names, &table->units, &table->files, &table->values,
				  &table->functions };
	struct cursor in = cursor_over(image);
	const uint32_t magic = cursor_u32(&in);
	const uint16_t padding = cursor_u16(&in);

	table->quantum = cursor_u8(&in);

	const uint8_t word = cursor_u8(&in);
	const uint64_t count = cursor_le(&in, word);

	if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || padding || !table->quantum ||
	    (word != 4 && word != 8))
		return false;
	cursor_take_array(&in, 2, word); /* the number of files, and an unreliable @text */
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct cursor part = cursor_from(image, cursor_le(&in, word));

		*parts[i] = cursor_rest(&part);
		cursor_adopt(&in, &part);
	}
	table->text = text;
	table->has_start_line = magic == MAGIC_GO_1_20;
	table->count = count;
	return cursor_ok(&in) && count < table->functions.size / 8;
}

/* A value table is a list of steps: a change of the value, and for how much code that holds. */
struct values {
	struct cursor in;
	uint8_t quantum;
	uint32_t value; /* an int32_t that may wrap */
	uint64_t end;	/* of the code that has @value, from the start of the function */
};

static struct values values_at(const struct go_table *table, uint32_t offset)
{
	struct cursor in = cursor_from(table->values, offset);
	const size_t size = offset ? MIN(cursor_left(&in), VALUES_MAX_SIZE) : 0;

	return (struct values){ cursor_over(cursor_take(&in, size)), table->quantum, UINT32_MAX,
				0 };
}

static bool values_next(struct values *values)
{
	const bool first = !cursor_offset(&values->in);
	const int64_t change = cursor_svarint(&values->in);

	if (!change && !first)
		return false;
	values->value += change;
	values->end +=
		cursor_bounded(&values->in, UINT32_MAX, "a step is too long") * values->quantum;
	return cursor_ok(&values->in);
}

/* -1 if the table at @offset has nothing for the code @distance into its function. */
static int32_t value_of(const struct go_table *table, uint32_t offset, uint64_t distance)
{
	for (struct values values = values_at(table, offset); values_next(&values);)
		if (distance < values.end)
			return (int32_t)values.value;
	return -1;
}

static uint32_t start_of(const struct go_table *table, uint64_t index)
{
	return u32_at(table->functions, 2 * index);
}

static struct cursor record_of(const struct go_table *table, uint64_t index)
{
	return cursor_from(table->functions, u32_at(table->functions, 2 * index + 1));
}

bool go_function_by_index(const struct go_table *table, uint32_t index,
			  struct go_function *function)
{
	struct cursor in = record_of(table, index);

	function->start = table->text + cursor_u32(&in);
	function->name = string_at(table->names, cursor_u32(&in));
	cursor_take(&in, 8); /* the size of its arguments, and where it runs deferred calls */
	function->frame_sizes = cursor_u32(&in);
	function->file_numbers = cursor_u32(&in);
	function->lines = cursor_u32(&in);

	const uint32_t pcdata_count = cursor_u32(&in);

	function->unit = cursor_u32(&in);
	cursor_take(&in, table->has_start_line ? 5 : 1); /* that line, and a runtime's id */
	function->flags = cursor_u8(&in);
	cursor_u8(&in);

	const uint8_t funcdata_count = cursor_u8(&in);
	const struct bytes pcdata = cursor_take_array(&in, pcdata_count, 4);
	const struct bytes funcdata = cursor_take_array(&in, funcdata_count, 4);

	function->inline_indexes = u32_at(pcdata, PCDATA_INLINE_INDEX);
	function->inline_tree = funcdata_count > FUNCDATA_INLINE_TREE ?
					u32_at(funcdata, FUNCDATA_INLINE_TREE) :
					NO_OFFSET;

	/* Frame sizes end where the padding begins. C code that Go has linked has none. */
	function->size = 0;
	for (struct values values = values_at(table, function->frame_sizes); values_next(&values);)
		function->size = values.end;
	return index < table->count && cursor_ok(&in) && function->name && function->size;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
	const size_t before = count_while(i, table ? table->count : 0,
					  start_of(table, i) <= address - table->text);

	return before && go_function_by_index(table, before - 1, function) &&
	       address - function->start < function->size;
}

bool go_function_by_name(const struct go_table *table, struct bytes name,
			 struct go_function *function)
{
	for (uint32_t index = 0; table && index < table->count; index++) {
		struct cursor record = record_of(table, index);

		cursor_u32(&record);

		struct cursor text = cursor_from(table->names, cursor_u32(&record));

		if (bytes_equal(cursor_take(&text, name.size), name) && !cursor_u8(&text))
			return go_function_by_index(table, index, function);
	}
	return false;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t address)
{
	return value_of(table, function->frame_sizes, address - function->start);
}

struct inlined_call {
	uint32_t name;
	uint32_t parent; /* how far into the function some code has the position of the call */
};

static bool read_inlined_call(const struct go_table *table, const struct go_function *function,
			      uint64_t index, struct inlined_call *call)
{
	const size_t size = table->has_start_line ? 16 : 20;
	struct cursor in = cursor_from(table->inlined, function->inline_tree + index * size);

	cursor_take(&in, table->has_start_line ? 4 : 12);
	call->name = cursor_u32(&in);
	call->parent = cursor_u32(&in);
	return function->inline_tree != NO_OFFSET && cursor_ok(&in) &&
	       call->parent < function->size && string_at(table->names, call->name) &&
	       (!call->name || !table->names.data[call->name - 1]);
}

bool go_table_inlined_fits(const struct go_table *table)
{
	struct go_function function;
	struct inlined_call call;
	unsigned trees = 0, named = 0;

	for (uint32_t i = 0; i < MIN(table->count, FIT_FUNCTIONS) && trees < FIT_TREES; i++) {
		if (!go_function_by_index(table, i, &function) || function.inline_tree == NO_OFFSET)
			continue;
		if (!read_inlined_call(table, &function, 0, &call))
			return false;
		trees++;
		named += call.name != 0;
	}
	return named;
}

static struct source_step position_of(const struct go_table *table,
				      const struct go_function *function, uint64_t distance)
{
	const int32_t number = value_of(table, function->file_numbers, distance);
	const int32_t line = value_of(table, function->lines, distance);
	struct cursor in =
		cursor_from(table->units, 4 * ((uint64_t)function->unit + (uint32_t)number));
	const char *file = string_at(table->files, cursor_u32(&in));

	if (number < 0 || line <= 0 || !cursor_ok(&in) || !file)
		return (struct source_step){ .function = function->name };
	return (struct source_step){ .function = function->name, .file = file, .line = line };
}

struct source_trail *go_trail_at(const struct go_table *table, uint64_t address,
				 struct arena *store)
{
	struct source_step steps[INLINE_MAX_DEPTH];
	struct go_function function;
	struct inlined_call call;
	size_t count = 0;

	if (!go_function_at(table, address, &function))
		return NULL;
	for (uint64_t distance = address - function.start;; distance = call.parent) {
		const int32_t index = value_of(table, function.inline_indexes, distance);

		steps[count++] = position_of(table, &function, distance);
		if (index < 0)
			break;
		/* The position is in an inlined function, and would be wrong for its host. */
		if (count == INLINE_MAX_DEPTH || !read_inlined_call(table, &function, index, &call))
			return NULL;
		steps[count - 1].function = string_at(table->names, call.name);
	}

	struct source_trail *trail = arena_alloc(store, sizeof(*trail) + count * sizeof(*steps));

	trail->count = count;
	memcpy(trail->steps, steps, count * sizeof(*steps));
	return trail;
}
