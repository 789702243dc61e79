/* The tokens of an assembler operand, which all processors' syntaxes share. Blanks are skipped. */
#pragma once

#include "format/base/cursor.h"
#include "format/symbols/sdtargs.h"

struct operand_register {
	uint8_t number; /* DWARF's */
	uint8_t size;
	uint8_t shift; /* of this part within the whole register, in bits */
};

/* Fails the cursor. An operand that is not understood needs no reason. */
void operand_reject(struct cursor *in);

/* The next character, or 0. */
int operand_peek(struct cursor *in);
/* Steps over @text if it is next. */
bool operand_skip(struct cursor *in, const char *text);
/* Steps over @text, or rejects the operand. */
void operand_expect(struct cursor *in, const char *text);

bool operand_starts_word(int c);
struct bytes operand_word(struct cursor *in);
bool operand_word_is(struct bytes word, const char *text);
uint64_t operand_number(struct cursor *in);

/* Adds numbers and at most one symbol, joined by signs, to @operand. */
void operand_sum(struct cursor *in, struct sdt_operand *operand);

/* Parses "PREFIX0" to "PREFIXlast"; @suffix is whatever follows the digits. */
bool operand_numbered_register(struct bytes word, uint8_t prefix, unsigned last, uint8_t *number,
			       struct bytes *suffix);
