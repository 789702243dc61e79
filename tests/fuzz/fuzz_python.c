/* The name, the file and the line table of a Python code object, which a traced program chose. */
#include "record/python/codes.h"
#include "tests/fuzz/support.h"

#define CODE_ID 1

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(python_codes_deinit) struct python_codes codes;
	struct python_piece piece = { .id = CODE_ID };
	struct python_item item = { .value = CODE_ID, .kind = PYTHON_FRAME };

	python_codes_init(&codes, 0);
	if (size < 8)
		return 0;
	memcpy(&piece.first_line, data, sizeof(piece.first_line));
	item.instruction = data[4] - 1;
	for (size_t at = 8; piece.part <= PYTHON_PARTS; piece.part++, at += piece.size) {
		piece.width = data[4 + piece.part % 3 + 1] % 8;
		piece.size = MIN((size - at + 1) / 2, sizeof(piece.words));
		memcpy(piece.words, data + at, piece.size);
		python_codes_add(&codes, &piece);
	}
	python_codes_resolve(&codes, bytes_of(&item, sizeof(item)));

	const struct frame *frame = &codes.steps.items->site->frame;

	fuzz_require(frame->offset >= piece.first_line);
	fuzz_require(!frame->symbol || frame->offset - frame->symbol->start < frame->symbol->size);
	return 0;
}
