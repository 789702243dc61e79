#include "format/payload/tracepoint/string_arg.h"

#include <ctype.h>

#include "format/payload/tracepoint/pointee.h"

enum string_kind {
	STRING_FAIL, /* what could not be compiled */
	STRING_EMPTY,
	STRING_LITERAL,
	STRING_FIELD,
	STRING_DYNAMIC,
	STRING_ADDRESS, /* a pointer into the kernel, whose text the trace does not have */
	STRING_CHOICE,
	STRING_FLAGS,
	STRING_SYMBOLIC,
	STRING_HEX,
	STRING_ARRAY,
	STRING_BITMASK,
	STRING_CPUMASK,
};

struct named_value {
	int64_t value;
	struct bytes name;
};

struct string_arg {
	enum string_kind kind;
	struct bytes text; /* a literal, or what stands between flags or between bytes in hex */
	const struct record_field *array;
	const struct expression *number; /* the value to show, a count, or a condition */
	const struct expression *item_size;
	const struct string_arg *if_true, *if_false;
	struct named_value *names;
	size_t name_count;
};

static struct bytes keep_text(const struct compilation *compilation, const char *text)
{
	return bytes_of_string(arena_strdup(compilation->arena, text ? text : ""));
}

/* The formats of older kernels give these enumerators by name. Any other name counts as -1. */
static int64_t value_of_entry(const char *text)
{
	static const char *const softirqs[] = {
		"HI_SOFTIRQ",	   "TIMER_SOFTIRQ",    "NET_TX_SOFTIRQ",  "NET_RX_SOFTIRQ",
		"BLOCK_SOFTIRQ",   "IRQ_POLL_SOFTIRQ", "TASKLET_SOFTIRQ", "SCHED_SOFTIRQ",
		"HRTIMER_SOFTIRQ", "RCU_SOFTIRQ",
	};

	if (isdigit((uint8_t)*text))
		return (int64_t)strtoull(text, NULL, 0);
	for (size_t i = 0; i < ARRAY_SIZE(softirqs); i++)
		if (!strcmp(text, softirqs[i]))
			return (int64_t)i;
	if (!strcmp(text, "HRTIMER_NORESTART"))
		return 0;
	return strcmp(text, "HRTIMER_RESTART") ? -1 : 1;
}

static bool compile_names(const struct compilation *compilation, struct string_arg *string,
			  const struct tep_print_flag_sym *entry)
{
	for (const struct tep_print_flag_sym *counted = entry; counted; counted = counted->next)
		string->name_count++;
	string->names =
		arena_alloc(compilation->arena, (string->name_count + 1) * sizeof(*string->names));
	for (struct named_value *named = string->names; entry; entry = entry->next, named++) {
		if (!entry->value || !entry->str)
			return false;
		named->value = value_of_entry(entry->value);
		named->name = keep_text(compilation, entry->str);
	}
	return true;
}

static enum string_kind compile_array(const struct compilation *compilation,
				      struct string_arg *string, const struct tep_print_arg *arg,
				      enum string_kind kind)
{
	string->array = expression_array(compilation, arg);
	return string->array ? kind : STRING_FAIL;
}

static enum string_kind compile(const struct compilation *compilation, struct string_arg *string,
				const struct tep_print_arg *arg, unsigned depth)
{
	const struct tep_format_field *field = expression_field(compilation, arg);
	const struct tep_print_arg_op *branches = expression_branches(arg);

	switch (arg->type) {
	case TEP_PRINT_ATOM:
		string->text = keep_text(compilation, arg->atom.atom);
		return STRING_LITERAL;
	case TEP_PRINT_FIELD:
		if (!field || field->flags & TEP_FIELD_IS_ARRAY || field->size != sizeof(uint64_t))
			return compile_array(compilation, string, arg, STRING_FIELD);
		string->number = expression_compile(compilation, arg, depth);
		return STRING_ADDRESS;
	case TEP_PRINT_STRING:
		return compile_array(compilation, string, arg, STRING_DYNAMIC);
	case TEP_PRINT_BITMASK:
		return compile_array(compilation, string, arg, STRING_BITMASK);
	case TEP_PRINT_CPUMASK:
		return compile_array(compilation, string, arg, STRING_CPUMASK);
	case TEP_PRINT_FLAGS:
		string->number = expression_compile(compilation, arg->flags.field, depth);
		string->text = keep_text(compilation, arg->flags.delim);
		return compile_names(compilation, string, arg->flags.flags) ? STRING_FLAGS :
									      STRING_FAIL;
	case TEP_PRINT_SYMBOL:
		string->number = expression_compile(compilation, arg->symbol.field, depth);
		return compile_names(compilation, string, arg->symbol.symbols) ? STRING_SYMBOLIC :
										 STRING_FAIL;
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		string->number = expression_compile(compilation, arg->hex.size, depth);
		string->text = bytes_of_string(arg->type == TEP_PRINT_HEX ? " " : "");
		return compile_array(compilation, string, arg->hex.field, STRING_HEX);
	case TEP_PRINT_INT_ARRAY:
		string->number = expression_compile(compilation, arg->int_array.count, depth);
		string->item_size = expression_compile(compilation, arg->int_array.el_size, depth);
		return compile_array(compilation, string, arg->int_array.field, STRING_ARRAY);
	case TEP_PRINT_OP:
		if (!branches)
			return STRING_EMPTY;
		string->number = expression_compile(compilation, arg->op.left, depth);
		string->if_true = string_arg_compile(compilation, branches->left, depth);
		string->if_false = string_arg_compile(compilation, branches->right, depth);
		return STRING_CHOICE;
	case TEP_PRINT_FUNC:
		return STRING_FAIL;
	default: /* above all a cast, as in (void *)0 */
		return STRING_EMPTY;
	}
}

const struct string_arg *string_arg_compile(const struct compilation *compilation,
					    const struct tep_print_arg *arg, unsigned depth)
{
	struct string_arg *string = arena_new(compilation->arena, struct string_arg);

	if (arg && depth < EXPRESSION_MAX_DEPTH)
		string->kind = compile(compilation, string, arg, depth + 1);
	return string;
}

void evaluation_put_text(struct evaluation *evaluation, struct buf *out, struct bytes text)
{
	uint8_t *to = buf_room(out, text.size);
	bool unusual = false;

	for (size_t i = 0; i < text.size; i++) {
		to[i] = text.data[i];
		unusual |= to[i] < ' ' || to[i] > '~';
	}
	out->size += text.size;
	evaluation->needs_escaping |= unusual;
}

/* Applies the precision and the width to what @out holds from @start on. */
static void fit(const struct conversion *conversion, struct buf *out, size_t start)
{
	if (conversion->precision != NO_PRECISION)
		out->size = MIN(out->size, start + conversion->precision);
	if (conversion->width)
		conversion_pad(conversion, out, start);
}

static void put_fitted(const struct conversion *conversion, struct evaluation *evaluation,
		       struct buf *out, struct bytes text)
{
	size_t start = out->size;

	evaluation_put_text(evaluation, out, text);
	fit(conversion, out, start);
}

static void put_string(const struct string_arg *arg, const struct conversion *conversion,
		       struct evaluation *evaluation, struct buf *out)
{
	struct bytes text = evaluation_bytes(evaluation, arg->array);

	if (arg->kind == STRING_DYNAMIC) {
		if (!text.size)
			return;
		/* As in the kernel, its NUL ends it, and not the length in its location. */
		text.size = evaluation->record.data + evaluation->record.size - text.data;
	}
	text.size = strnlen((const char *)text.data, text.size);
	put_fitted(conversion, evaluation, out, text);
}

static void put_unnamed(struct buf *out, uint64_t value)
{
	buf_puts(out, "0x");
	buf_hex(out, value);
}

/* An entry whose value is negative names the absence of all flags. */
static void put_flags(const struct string_arg *arg, const struct conversion *conversion,
		      struct evaluation *evaluation, struct buf *out)
{
	uint64_t left = expression_value(arg->number, evaluation);
	struct bytes separator = bytes_of_string("");

	for (size_t i = 0; i < arg->name_count; i++) {
		const struct named_value *flag = &arg->names[i];

		if (flag->value < 0 && !left) {
			put_fitted(conversion, evaluation, out, flag->name);
			return;
		}
		if (flag->value <= 0 || flag->value & ~left)
			continue;
		evaluation_put_text(evaluation, out, separator);
		put_fitted(conversion, evaluation, out, flag->name);
		separator = arg->text;
		left &= ~flag->value;
	}
	if (left) {
		evaluation_put_text(evaluation, out, separator);
		put_unnamed(out, left);
	}
}

static void put_symbolic(const struct string_arg *arg, const struct conversion *conversion,
			 struct evaluation *evaluation, struct buf *out)
{
	uint64_t value = expression_value(arg->number, evaluation);

	for (size_t i = 0; i < arg->name_count; i++) {
		if ((uint64_t)arg->names[i].value == value) {
			put_fitted(conversion, evaluation, out, arg->names[i].name);
			return;
		}
	}
	put_unnamed(out, value);
}

static void put_hex(const struct string_arg *arg, struct evaluation *evaluation, struct buf *out)
{
	const struct pointee style = { .kind = POINTEE_HEX, .separator = (char)*arg->text.data };
	struct bytes bytes = evaluation_bytes(evaluation, arg->array);
	uint64_t count = expression_value(arg->number, evaluation);

	if (count > bytes.size)
		evaluation->failed = true;
	else
		pointee_put(&style, out, bytes_of(bytes.data, count));
}

/* "1 2", or "{0x1,0x2}" where libtraceevent, and so perf, prints an array as the kernel does. */
static void put_array(const struct string_arg *arg, struct evaluation *evaluation, struct buf *out)
{
#ifdef TEP_ARRAYS_IN_BRACES
	const bool braces = true;
#else
	const bool braces = false;
#endif
	struct bytes bytes = evaluation_bytes(evaluation, arg->array);
	uint64_t count = expression_value(arg->number, evaluation);
	uint64_t size = expression_value(arg->item_size, evaluation);

	if (!is_word_size(size) || count > bytes.size / size) {
		evaluation->failed = true;
		return;
	}
	buf_puts(out, braces ? "{" : "");
	for (size_t i = 0; i < count; i++) {
		if (i)
			buf_putc(out, braces ? ',' : ' ');
		(braces ? put_unnamed : buf_decimal)(out, load_le(bytes.data + i * size, size));
	}
	buf_puts(out, braces ? "}" : "");
}

/* "00000001,0000ff00": the highest bits first, with a comma between words of 32. */
static void put_bitmask(struct buf *out, struct bytes mask)
{
	for (size_t i = mask.size; i--;) {
		buf_hex_bytes(out, bytes_of(mask.data + i, 1));
		if (i && i % 4 == 0)
			buf_putc(out, ',');
	}
}

static bool has_bit(struct bytes mask, size_t bit)
{
	return bit / 8 < mask.size && mask.data[bit / 8] >> bit % 8 & 1;
}

/* "0-3,8". */
static void put_cpumask(struct buf *out, struct bytes mask)
{
	size_t start = out->size;

	for (size_t cpu = 0; cpu < 8 * mask.size; cpu++) {
		size_t first = cpu;

		if (!has_bit(mask, cpu))
			continue;
		while (has_bit(mask, cpu + 1))
			cpu++;
		buf_puts(out, out->size > start ? "," : "");
		buf_decimal(out, first);
		if (cpu > first) {
			buf_putc(out, '-');
			buf_decimal(out, cpu);
		}
	}
}

void string_arg_put(const struct string_arg *arg, const struct conversion *conversion,
		    struct evaluation *evaluation, struct buf *out)
{
	size_t start = out->size;

	while (arg->kind == STRING_CHOICE)
		arg = expression_value(arg->number, evaluation) ? arg->if_true : arg->if_false;
	switch (arg->kind) {
	case STRING_EMPTY:
		break;
	case STRING_LITERAL:
		put_fitted(conversion, evaluation, out, arg->text);
		break;
	case STRING_FIELD:
	case STRING_DYNAMIC:
		put_string(arg, conversion, evaluation, out);
		break;
	case STRING_ADDRESS:
		buf_hex(out, expression_value(arg->number, evaluation));
		break;
	case STRING_FLAGS:
		put_flags(arg, conversion, evaluation, out);
		break;
	case STRING_SYMBOLIC:
		put_symbolic(arg, conversion, evaluation, out);
		break;
	case STRING_HEX:
		put_hex(arg, evaluation, out);
		break;
	case STRING_ARRAY:
		put_array(arg, evaluation, out);
		break;
	case STRING_BITMASK:
		put_bitmask(out, evaluation_bytes(evaluation, arg->array));
		fit(conversion, out, start);
		break;
	case STRING_CPUMASK:
		put_cpumask(out, evaluation_bytes(evaluation, arg->array));
		fit(conversion, out, start);
		break;
	default:
		evaluation->failed = true;
	}
}
