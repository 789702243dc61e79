/* Machine code as text, for either processor, whichever this machine has. */
#pragma once

#include "format/base/buf.h"

/* What one instruction is. */
struct decoded {
	size_t size; /* at least 1; bytes that are no instruction are written as data */
	/* A direct jump or call. The text then lacks its last operand, for the caller to name. */
	bool has_target;
	uint64_t target;
};

struct decoder {
	/*
	 * Appends the instruction that @code, which is not empty and lies at @address, starts with.
	 */
	struct decoded (*decode)(struct decoder *decoder, struct bytes code, uint64_t address,
				 struct buf *text);
	void (*destroy)(struct decoder *decoder);
};

/* Mnemonics are padded to this width, and a space. */
#define MNEMONIC_WIDTH 7

/* In Intel's syntax: Zydis writes AT&T's with suffixes that no assembler knows. */
struct decoder *decoder_x86(bool is_64_bit);

/* NULL if Capstone was built without this processor. */
struct decoder *decoder_aarch64(void);
