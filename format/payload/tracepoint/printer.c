/*
 * A print format is compiled once into steps, each a piece of literal text and a conversion with
 * its argument. Names are looked up, constants folded and positions worked out then, so that a
 * record costs one check of its size and little more than the writing of its text.
 */
#include "format/payload/tracepoint/printer.h"

#include "format/base/text.h"
#include "format/payload/tracepoint/pointee.h"
#include "format/payload/tracepoint/string_arg.h"

/* A literal is copied in blocks of this size, which the compiler does without a call. */
#define BLOCK 16

enum step_kind {
	STEP_END, /* only the literal */
	STEP_NUMBER,
	STEP_CHARACTER,
	STEP_STRING,
	STEP_POINTER,
	STEP_FUNCTION,	      /* %ps */
	STEP_FUNCTION_OFFSET, /* %pS */
	STEP_POINTEE,
};

struct step {
	struct bytes literal; /* readable up to the next multiple of BLOCK */
	enum step_kind kind;
	struct conversion conversion;
	struct pointee pointee;
	const struct expression *star, *number;
	const struct string_arg *string;
	const struct record_field *array;
};

struct printer {
	VEC(struct step) steps;
	bool needs_escaping; /* for a literal */

	/* What a record must have. */
	size_t least_size;
	VEC(struct record_field) dynamic_fields;
	struct expression type; /* common_type, which holds @id */
	uint64_t id;

	struct arena arena;
};

static bool add_fields(struct printer *printer, const struct tep_format_field *field)
{
	for (; field; field = field->next) {
		bool is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC;

		if (!field->name || field->offset < 0 || field->size < 0 ||
		    MAX(field->offset, field->size) > RECORD_MAX_SIZE ||
		    (is_dynamic && field->size != sizeof(uint32_t)))
			return false;
		printer->least_size = MAX(printer->least_size, (size_t)field->offset + field->size);
		if (is_dynamic)
			vec_push(&printer->dynamic_fields, record_field_from_tep(field));
	}
	return true;
}

static bool add_type(struct printer *printer, struct tep_event *event)
{
	const struct tep_format_field *type = tep_find_common_field(event, "common_type");

	if (!type || !is_word_size(type->size))
		return false;
	printer->type = (struct expression){
		.operation = OP_LOAD,
		.offset = type->offset,
		.size = type->size,
	};
	printer->id = event->id;
	return true;
}

static char unescape(char letter)
{
	switch (letter) {
	case 'n':
		return '\n';
	case 't':
		return '\t';
	case 'r':
		return '\r';
	default:
		return letter;
	}
}

/* Returns where the next conversion starts, or the format ends. */
static const char *compile_literal(struct printer *printer, struct step *step, const char *at)
{
	AUTO_BUF struct buf text = { 0 };
	struct evaluation check = { 0 };

	for (; *at && (*at != '%' || at[1] == '%'); at++) {
		char letter = *at;

		if (letter == '%')
			at++;
		else if (letter == '\\' && at[1])
			letter = unescape(*++at);
		evaluation_put_text(&check, &text, bytes_of(&letter, 1));
	}
	printer->needs_escaping |= check.needs_escaping;
	step->literal.size = text.size;
	buf_repeat(&text, 0, BLOCK);
	step->literal.data = arena_bytes(&printer->arena, buf_bytes(&text)).data;
	return at;
}

/* @at follows the "%p". Returns what follows its extension, or NULL. */
static const char *compile_pointer(const struct compilation *compilation, struct step *step,
				   const char *at, const struct tep_print_arg *arg)
{
	step->kind = STEP_POINTER;
	if (*at && strchr("sSfF", *at)) {
		step->kind = *at == 's' || *at == 'f' ? STEP_FUNCTION : STEP_FUNCTION_OFFSET;
		return at + 1;
	}
	at = pointee_parse(&step->pointee, at);
	if (step->pointee.kind == POINTEE_NONE)
		return at;
	step->kind = STEP_POINTEE;
	step->array = expression_array(compilation, expression_without_casts(arg));
	return step->array ? at : NULL;
}

/* @at follows the '%'. Returns what follows the conversion, or NULL, and advances @args. */
static const char *compile_conversion(const struct compilation *compilation, struct step *step,
				      const char *at, const struct tep_print_arg **args)
{
	const struct tep_print_arg *arg = *args;

	at = conversion_parse(&step->conversion, at);
	if (at && arg && step->conversion.star) {
		step->star = expression_compile(compilation, arg, 0);
		arg = arg->next;
	}
	if (!at || !arg)
		return NULL;
	*args = arg->next;
	if (step->conversion.letter == 's') {
		step->kind = STEP_STRING;
		step->string = string_arg_compile(compilation, arg, 0);
		return at;
	}
	step->number = expression_compile(compilation, arg, 0);
	if (step->conversion.letter == 'p')
		return compile_pointer(compilation, step, at, arg);
	step->kind = step->conversion.letter == 'c' ? STEP_CHARACTER : STEP_NUMBER;
	return at;
}

static bool add_steps(struct printer *printer, struct tep_event *event)
{
	const struct compilation compilation = { event, &printer->arena };
	const struct tep_print_arg *args = event->print_fmt.args;

	for (const char *at = event->print_fmt.format; at;) {
		struct step step = { .kind = STEP_END };

		at = compile_literal(printer, &step, at);
		if (*at)
			at = compile_conversion(&compilation, &step, at + 1, &args);
		vec_push(&printer->steps, step);
		if (at && step.kind == STEP_END)
			return true;
	}
	return false;
}

struct printer *printer_compile(struct tep_event *event)
{
	struct printer *printer = mem_new(struct printer);

	if (!(event->flags & TEP_EVENT_FL_FAILED) &&
	    add_fields(printer, event->format.common_fields) &&
	    add_fields(printer, event->format.fields) && add_type(printer, event) &&
	    add_steps(printer, event))
		return printer;
	printer_destroy(printer);
	return NULL;
}

void printer_destroy(struct printer *printer)
{
	if (!printer)
		return;
	vec_deinit(&printer->steps);
	vec_deinit(&printer->dynamic_fields);
	arena_deinit(&printer->arena);
	free(printer);
}

static void put_literal(struct buf *out, struct bytes literal)
{
	uint8_t *to = buf_room(out, literal.size + BLOCK);

	for (size_t done = 0; done < literal.size; done += BLOCK)
		memcpy(to + done, literal.data + done, BLOCK);
	out->size += literal.size;
}

static void put_pointer(const struct step *step, struct evaluation *evaluation, struct bytes names,
			struct buf *out)
{
	uint64_t address = expression_value(step->number, evaluation);
	struct trace_name found;

	if (step->kind == STEP_POINTER && !address) {
		buf_puts(out, "(nil)");
	} else if (step->kind == STEP_POINTER || !trace_names_find(names, address, &found)) {
		buf_puts(out, "0x");
		buf_hex(out, address);
	} else {
		evaluation_put_text(evaluation, out, bytes_of_string(found.name));
		if (step->kind == STEP_FUNCTION_OFFSET) {
			buf_puts(out, "+0x");
			buf_hex(out, address - found.start);
		}
	}
}

static void put_pointee(const struct step *step, const struct conversion *conversion,
			struct evaluation *evaluation, struct buf *out)
{
	struct bytes bytes = evaluation_bytes(evaluation, step->array);

	/* The width of %ph is its count of bytes. */
	if (step->pointee.kind == POINTEE_HEX)
		bytes.size = MIN(bytes.size, (size_t)MAX(conversion->width, !step->star));
	evaluation->failed |= !pointee_put(&step->pointee, out, bytes);
}

static void put_character(const struct conversion *conversion, struct evaluation *evaluation,
			  struct buf *out, uint8_t character)
{
	evaluation_put_text(evaluation, out, bytes_of(&character, 1));
	conversion_pad(conversion, out, out->size - 1);
}

static struct conversion with_star(const struct step *step, struct evaluation *evaluation)
{
	struct conversion conversion = step->conversion;
	uint64_t amount = expression_value(step->star, evaluation);

	if (amount > CONVERSION_MAX_WIDTH)
		evaluation->failed = true;
	else if (conversion.star == STAR_WIDTH)
		conversion.width = (int)amount;
	else
		conversion.precision = (int)amount;
	return conversion;
}

static void put_step(const struct step *step, struct evaluation *evaluation, struct bytes names,
		     struct buf *out)
{
	const struct conversion *conversion = &step->conversion;
	struct conversion completed;

	put_literal(out, step->literal);
	if (unlikely(step->star)) {
		completed = with_star(step, evaluation);
		conversion = &completed;
	}
	if (step->kind == STEP_NUMBER)
		conversion_put_number(conversion, out, expression_value(step->number, evaluation));
	else if (step->kind == STEP_STRING)
		string_arg_put(step->string, conversion, evaluation, out);
	else if (step->kind == STEP_END)
		return;
	else if (step->kind == STEP_CHARACTER)
		put_character(conversion, evaluation, out,
			      expression_value(step->number, evaluation));
	else if (step->kind == STEP_POINTEE)
		put_pointee(step, conversion, evaluation, out);
	else
		put_pointer(step, evaluation, names, out);
}

static bool fits(const struct printer *printer, struct evaluation *evaluation)
{
	size_t size = evaluation->record.size;

	if (size < printer->least_size || size > RECORD_MAX_SIZE)
		return false;
	vec_for_each(field, &printer->dynamic_fields)
		evaluation_bytes(evaluation, field);
	return !evaluation->failed && expression_value(&printer->type, evaluation) == printer->id;
}

/* Makes one line of plain text of what @out holds from @start on. */
static void escape(struct buf *out, size_t start)
{
	AUTO_BUF struct buf raw = { 0 };

	while (out->size > start && out->data[out->size - 1] == '\n')
		out->size--;
	buf_put(&raw, out->data + start, out->size - start);
	out->size = start;
	text_plain(out, buf_bytes(&raw));
}

bool printer_print(const struct printer *printer, struct trace_data data, struct buf *out)
{
	struct evaluation evaluation = {
		.record = data.record,
		.needs_escaping = printer->needs_escaping,
	};
	size_t start = out->size;

	if (!fits(printer, &evaluation))
		return false;
	vec_for_each(step, &printer->steps)
		put_step(step, &evaluation, data.names, out);
	if (evaluation.failed)
		out->size = start;
	else if (evaluation.needs_escaping)
		escape(out, start);
	return !evaluation.failed;
}
