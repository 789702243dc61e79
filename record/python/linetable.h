/* co_linetable, as CPython has written it since 3.11. The traced program chose its bytes. */
#pragma once

#include "format/base/util.h"

/*
 * The line of code unit @instruction, in a function that starts at @first_line. An instruction
 * without a line, or past the table's end, gets that of the one before. Never below @first_line.
 */
uint32_t linetable_find(struct bytes table, uint32_t first_line, uint32_t instruction);

/* The highest line that linetable_find() can give. */
uint32_t linetable_last(struct bytes table, uint32_t first_line);
