/* The recorder's own processor: its instructions and its calling conventions. One file for each. */
#pragma once

#include "format/base/util.h"

enum flow {
	FLOW_ON,     /* to the next instruction; a call too */
	FLOW_BRANCH, /* to @target, always or sometimes */
	FLOW_RETURN,
	FLOW_LITERAL, /* on, after loading @literal_size bytes of data from @target */
};

struct instruction {
	uint8_t size;
	uint8_t literal_size;
	bool can_probe;	  /* the kernel accepts a uprobe on it, and executes it faithfully */
	bool has_prefix;  /* a branch may aim one byte in, to skip it */
	bool can_be_last; /* in a function */
	enum flow flow;
	uint64_t target;
};

/* Decodes the start of @code, which lies at @address. False if that is no user instruction. */
bool instruction_decode(struct bytes code, uint64_t address, struct instruction *instruction);

/* Registers go by their DWARF numbers. */
struct argument_registers {
	uint8_t count;
	uint8_t numbers[16];
};

struct convention {
	struct argument_registers c, go;
	uint8_t float_registers; /* how many arguments of that kind they take */
	uint8_t result, goroutine;
	uint8_t pushed_bytes; /* by a call, below the arguments on the stack */
	/* A struct of more than 16 bytes is copied to the stack, and not passed by its address. */
	bool stacks_large_structs;
	/* The address for a result in memory takes the first argument's register. */
	bool result_address_is_argument;
	/* After a struct has not fitted the registers, later arguments may still use them. */
	bool fills_gaps;
};

extern const struct convention convention;
