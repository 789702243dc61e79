/* Between the BPF program's terms and the trace's: its plan for a site, and its record of a hit. */
#pragma once

#include "bpf/sdt.h"
#include "format/payload/sdt/probe.h"
#include "format/symbols/sdtargs.h"

/* The word of struct pt_regs that holds the register with this DWARF number. */
uint8_t register_word(uint8_t dwarf);

/* With @strings, each argument of type str is followed. */
struct site_plan plan_make(uint16_t kind, const struct sdt_args *args,
			   const struct probe_signature *signature, bool strings);

/* The most that a hit of @plan takes, without its stack. */
size_t plan_record_bytes(const struct site_plan *plan);

/* Appends the event data of the hit in @record. */
void hit_encode(struct bytes record, const struct probe_signature *signature, bool strings,
		struct buf *out);
