#include "record/python/codes.h"

#include "format/resolve/fingerprint.h"
#include "record/python/linetable.h"

/* A program can make new code without end. Beyond this, new code has no names. */
#define CODES_MAX_BYTES (256 * MiB)

struct code {
	struct buf parts[PYTHON_PARTS];
	uint8_t widths[PYTHON_PARTS];
	uint32_t first_line;
	bool complete;
};

void python_codes_init(struct python_codes *codes, uint64_t seed)
{
	*codes = (struct python_codes){ .seed = seed, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void python_codes_deinit(struct python_codes *codes)
{
	map_for_each(entry, &codes->by_id) {
		struct code *code = entry->pointer;

		for (size_t i = 0; i < PYTHON_PARTS; i++)
			buf_deinit(&code->parts[i]);
		free(code);
	}
	map_deinit(&codes->by_id);
	map_deinit(&codes->sites);
	site_store_deinit(&codes->store);
	vec_deinit(&codes->steps);
}

static void add_piece(struct python_codes *codes, const struct python_piece *piece)
{
	struct code *code = map_get_pointer(&codes->by_id, piece->id);

	if (!code) {
		code = mem_new(struct code);
		code->first_line = piece->first_line;
		map_put_pointer(&codes->by_id, piece->id, code);
	}
	if (piece->part >= PYTHON_PARTS) {
		code->complete = true;
	} else if (piece->offset == code->parts[piece->part].size) {
		buf_put(&code->parts[piece->part], piece->words,
			MIN(piece->size, sizeof(piece->words)));
		code->widths[piece->part] = piece->width;
		codes->bytes += sizeof(*piece);
	}
}

void python_codes_add(struct python_codes *codes, const struct python_piece *piece)
{
	pthread_mutex_lock(&codes->lock);
	if (codes->bytes < CODES_MAX_BYTES)
		add_piece(codes, piece);
	pthread_mutex_unlock(&codes->lock);
}

static void put_utf8(struct buf *out, uint32_t point)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	/* Python keeps a byte of a file's name that is not UTF-8 as one of these surrogates. */
	if (point >= 0xdc80 && point <= 0xdcff)
		more = 0;
	buf_putc(out, leads[more] | point >> 6 * more);
	while (more--)
		buf_putc(out, 0x80 | (point >> 6 * more & 0x3f));
}

/* A str is an array of code points, of 1, 2 or 4 bytes each. NULL if it could not be read. */
static const char *spell(struct buf *out, const struct code *code, enum python_part part)
{
	const struct buf *text = &code->parts[part];
	const size_t width = code->widths[part];

	if (!width || width > sizeof(uint32_t))
		return NULL;
	for (size_t at = 0; at + width <= text->size; at += width) {
		uint32_t point = 0;

		memcpy(&point, text->data + at, width);
		put_utf8(out, point);
	}
	return out->size ? buf_string(out) : NULL;
}

static const struct site *make_site(struct python_codes *codes, const struct code *code,
				    uint32_t instruction)
{
	AUTO_BUF struct buf name = { 0 }, file = { 0 };
	const struct bytes table = buf_bytes(&code->parts[PYTHON_LINES]);
	const struct script_function function = {
		.file = spell(&file, code, PYTHON_FILE) ?: NAME_UNKNOWN,
		.name = spell(&name, code, PYTHON_NAME),
		.first_line = code->first_line,
		.last_line = linetable_last(table, code->first_line),
	};

	/* A generator that has not started is at instruction -1. */
	if ((int32_t)instruction < 0)
		instruction = 0;
	return script_site_create(&codes->store, codes->seed, &function,
				  linetable_find(table, code->first_line, instruction));
}

static const struct site *find_site(struct python_codes *codes, const struct python_item *item)
{
	const uint64_t key = fingerprint(item->value, item->instruction);
	const struct site *site = map_get_pointer(&codes->sites, key);

	if (likely(site))
		return site;
	pthread_mutex_lock(&codes->lock);

	const struct code *code = map_get_pointer(&codes->by_id, item->value);

	if (code && code->complete) {
		site = make_site(codes, code, item->instruction);
		map_put_pointer(&codes->sites, key, site);
	}
	pthread_mutex_unlock(&codes->lock);
	if (!codes->unknown)
		codes->unknown =
			script_site_create(&codes->store, codes->seed,
					   &(struct script_function){ .file = NAME_UNKNOWN }, 0);
	return site ? site : codes->unknown;
}

struct bytes python_codes_resolve(struct python_codes *codes, struct bytes items)
{
	struct python_item item;

	codes->steps.count = 0;
	for (size_t at = 0; at + sizeof(item) <= items.size; at += sizeof(item)) {
		struct script_step step = { 0 };

		memcpy(&item, items.data + at, sizeof(item));
		if (item.kind == PYTHON_FRAME)
			step.site = find_site(codes, &item);
		else if (item.kind == PYTHON_ENTRY)
			step.address = item.value;
		else
			step.cut = item.kind == PYTHON_TOO_DEEP ? CUT_DEPTH : CUT_BAD_FRAME;
		vec_push(&codes->steps, step);
	}
	return bytes_of(codes->steps.items, codes->steps.count * sizeof(struct script_step));
}
