/*
 * The kernel's symbols, in the text form of /proc/kallsyms.
 *
 * The kernel takes about 70 ms to print that file, so it is read only as far as a look-up needs.
 * Its own symbols come first and in order, and are searched as text, without being parsed.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/map.h"
#include "format/symbols/symtab.h"

struct kallsyms {
	int fd;		 /* where more text comes from, or -1; owned */
	struct buf text; /* the kernel's own lines, up to the end of its code */
	struct buf rest; /* read, but not looked at yet */
	uint64_t last;	 /* the address of the last line of @text */
	bool whole;	 /* @text will not grow */
	struct arena names;
	struct map name_at; /* from an address to the name that was given out for it */
};

void kallsyms_deinit(struct kallsyms *kallsyms);

/* Finds the function of the kernel proper that covers @address. */
bool kallsyms_find(struct kallsyms *kallsyms, uint64_t address, struct symtab_entry *entry);

/* 0 if there is no such symbol, or if addresses are hidden. */
uint64_t kallsyms_address_of(struct kallsyms *kallsyms, const char *name);

/* Returns whether @text now reaches the end of the kernel's code. */
bool kallsyms_read_all(struct kallsyms *kallsyms);

/* Swaps @text, which is what kallsyms_read_all() once left, for what was read, if they agree. */
bool kallsyms_adopt(struct kallsyms *kallsyms, struct buf *text);

/* Code outside the kernel proper: a module, or all BPF programs. */
struct kernel_part {
	char *name;	     /* in brackets */
	uint64_t start, end; /* of a module; otherwise 0 */
	struct symtab symbols;
};

struct kernel_parts {
	struct kernel_part *items;
	size_t count, capacity;
};

/* From the texts of /proc/kallsyms and /proc/modules. */
void kernel_parts_parse(struct kernel_parts *parts, struct bytes kallsyms, struct bytes modules);
void kernel_parts_deinit(struct kernel_parts *parts);
