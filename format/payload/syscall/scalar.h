/* Numbers and strings of syscalls, as text for people. */
#pragma once

#include "format/payload/syscall/signature.h"

/* @value cut to the size of @shape, and extended by its sign if it has one. */
uint64_t number_extend(const struct shape *shape, uint64_t value);

/* The value of a number of STYLE_REAL. */
double number_real(const struct shape *shape, uint64_t value);

/* By name as far as its constants go: "O_RDWR|O_CREAT|0x40000000". */
void number_text(struct buf *out, const struct shape *shape, uint64_t value);
void number_json(struct buf *out, const struct shape *shape, uint64_t value);

/* Whether 0 says more than "nothing": it has a name, or is a descriptor. */
bool number_zero_matters(const struct shape *shape);

/* "NULL" or "0x7f00"; in JSON always a string of hex. */
void address_print(struct buf *out, uint64_t address, bool json);

enum quoting {
	QUOTE_BYTES, /* "...", in ASCII */
	QUOTE_TEXT,  /* "...", where harmless UTF-8 stays as it is */
	QUOTE_PATH,  /* <...>, likewise */
};

/* With the escapes of C. */
void string_quote(struct buf *out, struct bytes bytes, enum quoting quoting);
