#include "format/payload/syscall/pointee.h"

#include "format/base/text.h"
#include "format/payload/syscall/scalar.h"
#include "format/payload/syscall/sockaddr.h"

#define DUMP_COLUMNS 16

struct call_printer call_printer_begin(const struct call *call, struct buf *out, bool json)
{
	struct call_printer printer = { .out = out,
					.json = json,
					.pieces = cursor_over(call->pieces) };

	printer.has_next = piece_next(&printer.pieces, &printer.next);
	return printer;
}

bool call_printer_take(struct call_printer *printer, unsigned depth, uint32_t slot,
		       struct piece *piece)
{
	struct piece *next = &printer->next;

	while (printer->has_next &&
	       (next->depth > depth || (next->depth == depth && next->slot < slot)))
		printer->has_next = piece_next(&printer->pieces, next);
	if (!printer->has_next || next->depth != depth || next->slot != slot)
		return false;
	*piece = *next;
	printer->has_next = piece_next(&printer->pieces, next);
	return true;
}

bool call_printer_take_child(struct call_printer *printer, struct view pointer, struct piece *child)
{
	return call_printer_take(printer, pointer.piece->depth + 1,
				 pointer.bytes.data - pointer.piece->bytes.data, child);
}

/* @size 0 takes the rest. @offset is within the view. */
static struct view view_part(struct view view, size_t offset, size_t size)
{
	size_t left = view.bytes.size - offset;

	view.bytes = bytes_of(view.bytes.data + offset, size ? MIN(size, left) : left);
	return view;
}

struct view view_of_piece(const struct piece *piece, const struct shape *shape)
{
	return view_part((struct view){ piece, piece->bytes }, 0, shape->size);
}

struct bytes view_string(struct view view, const struct shape *shape)
{
	if (shape->kind == SHAPE_TEXT)
		view.bytes.size = strnlen((const char *)view.bytes.data, view.bytes.size);
	return view.bytes;
}

uint64_t view_number(struct view view)
{
	struct cursor in = cursor_over(view.bytes);

	return cursor_le(&in, MIN(view.bytes.size, sizeof(uint64_t)));
}

/* Whether the view runs up to the point at which its piece was cut. */
static bool view_is_cut(struct view view)
{
	struct bytes whole = view.piece->bytes;

	return view.piece->state == PIECE_TRUNCATED &&
	       view.bytes.data + view.bytes.size == whole.data + whole.size;
}

static void print_number(struct call_printer *printer, const struct shape *shape, uint64_t value)
{
	(printer->json ? number_json : number_text)(printer->out, shape, value);
}

/* A number that was found in @view. */
static void print_found(struct call_printer *printer, const struct shape *shape, uint64_t value,
			struct view view)
{
	print_number(printer, shape, value);
	if (!printer->descriptors || shape->style != STYLE_DESCRIPTOR)
		return;
	/* What the kernel only updates, as poll does, was noted at entry. */
	if (!view.piece->written ||
	    !descriptors_annotate(printer->descriptors, value, true, printer->out))
		descriptors_annotate(printer->descriptors, value, false, printer->out);
}

/* Lists. */

static void put_separator(struct call_printer *printer, size_t *count)
{
	if ((*count)++)
		buf_puts(printer->out, printer->json ? "," : ", ");
}

static void end_list(struct call_printer *printer, size_t count, struct view view)
{
	if (!printer->json && view_is_cut(view)) {
		put_separator(printer, &count);
		buf_puts(printer->out, "...");
	}
	buf_putc(printer->out, ']');
}

bool list_next(const struct shape *list, struct view view, size_t *at, struct view *item)
{
	uint64_t size = list->inner->size;
	struct view length;

	if (*at >= view.bytes.size)
		return false;
	if (list->kind == SHAPE_RECORDS) {
		if (!member_view(&list->inner->members[list->first], view_part(view, *at, 0),
				 &length))
			return false;
		size = MIN(view_number(length), view.bytes.size - *at);
	}
	if (!size || size > view.bytes.size - *at)
		return false;
	*item = view_part(view, *at, size);
	if (list->kind == SHAPE_RECORDS)
		size = list->form == FORM_ALIGNED_TO_4 ? roundup(size, 4) : roundup(size, 8);
	*at += size;
	return true;
}

static void print_list(struct call_printer *printer, const struct shape *shape, struct view view)
{
	size_t count = 0;
	struct view item;

	buf_putc(printer->out, '[');
	for (size_t at = 0; list_next(shape, view, &at, &item);) {
		put_separator(printer, &count);
		call_printer_value(printer, shape->inner, item);
	}
	end_list(printer, count, view);
}

/* A set that lacks only a few, such as the signals that a program blocks, is shown as ~[those]. */
static void print_bits(struct call_printer *printer, const struct shape *shape, struct view view)
{
	size_t bits = 8 * view.bytes.size, set = 0, count = 0;

	for (size_t i = 0; i < view.bytes.size; i++)
		set += __builtin_popcount(view.bytes.data[i]);

	bool inverted = !printer->json && shape->size && 4 * set > 3 * bits;

	buf_puts(printer->out, inverted ? "~[" : "[");
	for (size_t bit = 0; bit < bits; bit++) {
		if ((view.bytes.data[bit / 8] >> bit % 8 & 1) == inverted)
			continue;
		put_separator(printer, &count);
		print_found(printer, shape->inner, shape->first + bit, view);
	}
	end_list(printer, count, view);
}

/* Structs. */

bool member_view(const struct member *member, struct view view, struct view *part)
{
	size_t start = member->bit_offset / 8;
	size_t size = member->bit_size ? howmany(member->bit_offset % 8 + member->bit_size, 8) :
					 member->shape->size;

	if (start + size > view.bytes.size)
		return false;
	*part = view_part(view, start, size);
	return true;
}

uint64_t member_bits(const struct member *member, struct view part)
{
	uint64_t bits = low_bits(view_number(part) >> member->bit_offset % 8, member->bit_size);
	uint64_t sign = (uint64_t)shape_is_signed(member->shape) << (member->bit_size - 1);

	return (bits ^ sign) - sign;
}

static bool rule_applies(const struct shape_rule *rule, const struct shape *shape, struct view view)
{
	uint64_t value = rule->subject == SUBJECT_SIZE ? view.bytes.size : view.piece->written;

	if (rule->subject >= SUBJECT_MEMBER) {
		const struct member *member = &shape->members[rule->subject - SUBJECT_MEMBER];
		struct view part;

		if (!member_view(member, view, &part))
			return false;
		value = member->bit_size ? member_bits(member, part) : view_number(part);
	}
	value &= rule->mask;
	return value >= rule->low && value <= rule->high;
}

const struct shape *view_true_shape(struct view view, const struct shape *shape)
{
	for (uint32_t i = 0; i < shape->rule_count; i++)
		if (shape->rules[i].instead && rule_applies(&shape->rules[i], shape, view))
			return view_true_shape(view, shape->rules[i].instead);
	return shape;
}

bool view_hides_member(struct view view, const struct shape *shape, uint32_t index)
{
	for (uint32_t i = 0; i < shape->rule_count; i++) {
		const struct shape_rule *rule = &shape->rules[i];

		if (!rule->instead && rule->hidden == index && rule_applies(rule, shape, view))
			return true;
	}
	return false;
}

static bool is_in_short_stat(const struct member *member)
{
	return !strcmp(member->name, "st_mode") || !strcmp(member->name, "st_size") ||
	       !strcmp(member->name, "stx_mode") || !strcmp(member->name, "stx_size");
}

static bool is_stat(const struct shape *shape)
{
	for (uint32_t i = 0; i < shape->count; i++)
		if (is_in_short_stat(&shape->members[i]))
			return true;
	return false;
}

static void print_member(struct call_printer *printer, const struct member *member,
			 struct view part)
{
	struct buf *out = printer->out;

	buf_putc(out, printer->json ? '"' : '.');
	buf_puts(out, member->name);
	buf_puts(out, printer->json ? "\":" : ": ");
	if (member->bit_size)
		print_number(printer, member->shape, member_bits(member, part));
	else
		call_printer_value(printer, member->shape, part);
}

/* A program may pass a shorter struct than the kernel's, whose later members are then absent. */
static void print_struct(struct call_printer *printer, const struct shape *shape, struct view view)
{
	bool brief = printer->short_stat && is_stat(shape);
	size_t count = 0;
	uint32_t index = 0;
	struct view part;

	buf_puts(printer->out, printer->json ? "{" : "{ ");
	for (; index < shape->count && member_view(&shape->members[index], view, &part); index++) {
		const struct member *member = &shape->members[index];

		if (view_hides_member(view, shape, index) || (brief && !is_in_short_stat(member)))
			continue;
		put_separator(printer, &count);
		print_member(printer, member, part);
	}

	bool cut =
		view_is_cut(view) && (index < shape->count ||
				      (shape->size && view.bytes.size == view.piece->bytes.size));

	if (!printer->json && (cut || brief)) {
		put_separator(printer, &count);
		buf_puts(printer->out, "...");
	}
	buf_puts(printer->out, printer->json || !count ? "}" : " }");
}

/* The rest. */

/* Each line begins with its newline, since the dump follows the line of its call. */
static void put_dump(struct buf *out, struct bytes bytes)
{
	for (size_t line = 0; line < bytes.size; line += DUMP_COLUMNS) {
		buf_printf(out, "\n | %05zx ", line);
		for (size_t i = line; i < line + DUMP_COLUMNS; i++) {
			if (i == line + DUMP_COLUMNS / 2)
				buf_putc(out, ' ');
			if (i < bytes.size)
				buf_printf(out, " %02x", bytes.data[i]);
			else
				buf_puts(out, "   ");
		}
		buf_puts(out, "  ");
		for (size_t i = line; i < MIN(bytes.size, line + DUMP_COLUMNS); i++)
			buf_putc(out, bytes.data[i] >= ' ' && bytes.data[i] <= '~' ? bytes.data[i] :
										     '.');
	}
}

static bool print_network_address(struct call_printer *printer, const struct shape *shape,
				  struct view view)
{
	const char *quote = printer->json ? "\"" : "";
	size_t before = printer->out->size;

	if (!shape->form || view_is_cut(view))
		return false;
	buf_puts(printer->out, quote);
	if (!network_address_format(shape, view.bytes, printer->out)) {
		printer->out->size = before;
		return false;
	}
	buf_puts(printer->out, quote);
	return true;
}

static void print_string(struct call_printer *printer, const struct shape *shape, struct view view)
{
	struct bytes bytes = view_string(view, shape);

	if (printer->json) {
		text_json(printer->out, bytes);
		return;
	}
	string_quote(printer->out, bytes, shape->kind == SHAPE_TEXT ? QUOTE_TEXT : QUOTE_BYTES);
	if (view_is_cut(view) && bytes.size == view.bytes.size)
		buf_puts(printer->out, "...");
}

/* A number behind a pointer has brackets, so that it is not taken for the pointer. */
static void print_bracketed(struct call_printer *printer, const struct shape *shape,
			    struct view view)
{
	if (!printer->json)
		buf_putc(printer->out, '[');
	print_found(printer, shape, view_number(view), view);
	if (!printer->json)
		buf_putc(printer->out, ']');
}

static void print_pointer(struct call_printer *printer, const struct shape *shape, struct view view)
{
	struct piece child;

	if (call_printer_take_child(printer, view, &child))
		call_printer_follow(printer, shape, view_number(view), &child);
	else
		address_print(printer->out, view_number(view), printer->json);
}

bool view_holds_number(struct view view, const struct shape *shape)
{
	return shape && shape->kind == SHAPE_NUMBER && shape->size == view.bytes.size &&
	       !view_is_cut(view);
}

static const struct shape *shape_to_print(struct call_printer *printer, const struct shape *shape,
					  struct view view)
{
	const struct shape *chosen = view_true_shape(view, shape);

	if (chosen == shape || shape->kind != SHAPE_BYTES || !printer->raw_buffers)
		return chosen;
	printer->left_raw = true;
	return shape;
}

void call_printer_value(struct call_printer *printer, const struct shape *shape, struct view view)
{
	if (shape->rule_count)
		shape = shape_to_print(printer, shape, view);
	switch (shape->kind) {
	case SHAPE_NUMBER:
		print_found(printer, shape, view_number(view), view);
		break;
	case SHAPE_POINTER:
		print_pointer(printer, shape, view);
		break;
	case SHAPE_STRUCT:
		print_struct(printer, shape, view);
		break;
	case SHAPE_ARRAY:
	case SHAPE_RECORDS:
		print_list(printer, shape, view);
		break;
	case SHAPE_BITS:
		print_bits(printer, shape, view);
		break;
	case SHAPE_SOCKADDR:
		sockaddr_print(printer->out, shape->inner, view.bytes, printer->json);
		if (!printer->json && view_is_cut(view))
			buf_puts(printer->out, "...");
		break;
	case SHAPE_TALLY:
		buf_printf(printer->out, printer->json ? "%llu" : "/* %llu vars */",
			   (unsigned long long)view_number(view));
		break;
	default:
		if (view_holds_number(view, shape->inner))
			print_bracketed(printer, shape->inner, view);
		else if (!print_network_address(printer, shape, view))
			print_string(printer, shape, view);
	}
}

void call_printer_follow(struct call_printer *printer, const struct shape *shape, uint64_t address,
			 const struct piece *piece)
{
	const struct shape *target = shape->inner;
	struct view view = view_of_piece(piece, target);
	bool is_word = target->kind == SHAPE_NUMBER || target->kind == SHAPE_POINTER ||
		       target->kind == SHAPE_TALLY;

	printer->truncated |= piece->state == PIECE_TRUNCATED;
	printer->unreadable |= piece->state == PIECE_UNREADABLE;
	if (printer->dump && target->kind == SHAPE_BYTES && !target->inner)
		put_dump(printer->dump, view.bytes);
	if (piece->state == PIECE_UNREADABLE || (is_word && view.bytes.size < target->size)) {
		address_print(printer->out, address, printer->json);
		if (!printer->json)
			buf_puts(printer->out, piece->state == PIECE_UNREADABLE ? " <unreadable>" :
										  " <truncated>");
	} else if (target->kind == SHAPE_NUMBER) {
		print_bracketed(printer, target, view);
	} else {
		call_printer_value(printer, target, view);
	}
}
