#include "format/payload/syscall/descriptor.h"

#include "format/base/text.h"
#include "format/base/vec.h"
#include "format/payload/syscall/scalar.h"

void descriptor_encode(const struct descriptor *descriptor, struct buf *out)
{
	AUTO_BUF struct buf body = { 0 };

	buf_svarint(&body, descriptor->fd);
	buf_blob(&body, descriptor->path);
	buf_blob(&body, descriptor->endpoints);
	piece_encode(&(struct piece){ .slot = SLOT_DESCRIPTOR,
				      .written = descriptor->at_return,
				      .bytes = buf_bytes(&body) },
		     out);
}

static int64_t rank(int32_t fd, bool at_return)
{
	return 2 * (int64_t)fd + at_return;
}

/* The index of the first item whose rank is at least @wanted. */
static size_t search(const struct descriptors *list, int64_t wanted)
{
	return count_while(i, list->count,
			   rank(list->items[i].fd, list->items[i].at_return) < wanted);
}

static const struct descriptor *find(const struct descriptors *list, int32_t fd, bool at_return)
{
	size_t at = search(list, rank(fd, at_return));

	if (at == list->count || list->items[at].fd != fd || list->items[at].at_return != at_return)
		return NULL;
	return &list->items[at];
}

void descriptors_read(struct descriptors *list, const struct call *call)
{
	struct cursor pieces = cursor_over(call->pieces);

	list->count = 0;
	for (struct piece piece; list->count < MAX_DESCRIPTORS && piece_next(&pieces, &piece);) {
		if (piece.depth || piece.slot != SLOT_DESCRIPTOR)
			continue;

		struct cursor in = cursor_over(piece.bytes);
		struct descriptor item = { .fd = cursor_svarint(&in), .at_return = piece.written };

		item.path = cursor_blob(&in);
		item.endpoints = cursor_blob(&in);
		if (!cursor_ok(&in) || find(list, item.fd, item.at_return))
			continue;

		size_t at = search(list, rank(item.fd, item.at_return));

		vec_push(list, item);
		memmove(list->items + at + 1, list->items + at,
			(list->count - 1 - at) * sizeof(item));
		list->items[at] = item;
	}
}

bool descriptors_annotate(const struct descriptors *list, int32_t fd, bool at_return,
			  struct buf *out)
{
	const struct descriptor *item = find(list, fd, at_return);

	if (item && item->endpoints.size) {
		buf_putc(out, '<');
		text_plain(out, item->endpoints);
		buf_putc(out, '>');
	} else if (item) {
		string_quote(out, item->path, QUOTE_PATH);
	}
	return item;
}

void descriptors_json(const struct descriptors *list, struct buf *out)
{
	buf_putc(out, '[');
	vec_for_each(item, list) {
		buf_puts(out, item == list->items ? "{\"fd\":" : ",{\"fd\":");
		buf_signed(out, item->fd);
		buf_puts(out, ",\"path\":");
		text_json(out, item->path);
		if (item->endpoints.size) {
			buf_puts(out, ",\"endpoints\":");
			text_json(out, item->endpoints);
		}
		buf_puts(out, item->at_return ? ",\"at_return\":true}" : "}");
	}
	buf_putc(out, ']');
}
