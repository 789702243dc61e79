/* What bpf/python_walk.h and record/python/ agree on. Both compilers read this file. */
#pragma once

#include <linux/types.h>

#define PYTHON_MAX_ITEMS 1200 /* more than CPython's default recursion limit */
#define PYTHON_PIECE_WORDS 32
#define PYTHON_PIECE_BYTES (PYTHON_PIECE_WORDS * sizeof(__u64))
#define PYTHON_MAX_PART_BYTES 65536
#define PYTHON_SENT_SLOTS 32768
#define PYTHON_HINT_SLOTS 4096

/* The maps that every object with Python stacks shares. The recorder creates them. */
#define PYTHON_MAPS(MAP) MAP(python_images) MAP(python_state) MAP(python_ring)

/* One program image. A fork keeps these addresses, and an exec changes them. */
struct python_image {
	__u64 start_code, start_stack;
};

/* Offsets in the interpreter's structs, as far as they differ between versions. */
struct python_layout {
	__u16 runtime_interpreters;
	__u16 interpreter_next, interpreter_threads;
	__u16 thread_id, thread_frame;
	/* Before 3.13, @thread_frame leads to a _PyCFrame on the C stack, and that to the frame. */
	__u16 has_cframes, cframe_current, cframe_previous;
	__u16 frame_code, frame_previous, frame_owner;
	__u16 frame_is_entry; /* 3.11 only; otherwise 0 */
	__u16 code_first_line, code_first_traceable, code_instructions;
	__u16 ascii_text, unicode_text;
};

struct python_interpreter {
	__u64 runtime; /* the address of _PyRuntime; 0 if kt cannot read this version */
	struct python_layout layout;
};

struct python_state {
	__u64 seed;
	__u64 lost;   /* samples whose Python frames did not fit into the ring */
	__u64 nudged; /* when the recorder was last woken for an image that it has not described */
	__u64 sent[PYTHON_SENT_SLOTS];	/* ids of code that the recorder has, by their low bits */
	__u64 hints[PYTHON_HINT_SLOTS]; /* by tid: where its PyThreadState was last found */
};

enum python_item_kind {
	PYTHON_FRAME,
	PYTHON_ENTRY, /* the frames since the last entry run in one call of the evaluator */
	PYTHON_TOO_DEEP,
	PYTHON_BROKEN,
};

/* A stack is a list of these, innermost first. */
struct python_item {
	__u64 value;	   /* a frame's code id, or an address in the evaluator's native frame */
	__u32 instruction; /* in code units */
	__u32 kind;
};

/* The first word of each record in python_ring. */
enum python_record_kind {
	PYTHON_NUDGE,
	PYTHON_PIECE,
	PYTHON_SAMPLE,
};

enum python_part {
	PYTHON_NAME,
	PYTHON_FILE,
	PYTHON_LINES,
	PYTHON_PARTS,
};

/* Some bytes of one part of a code object. An empty piece of PYTHON_PARTS follows the last. */
struct python_piece {
	__u32 kind;
	__u32 first_line;
	__u64 id; /* a hash of all parts and the first line */
	__u32 offset;
	__u16 size;
	__u8 part;
	__u8 width; /* bytes for each character */
	__u64 words[PYTHON_PIECE_WORDS];
};

/* Precedes the perf sample that it belongs to. Items follow. */
struct python_sample {
	__u32 kind;
	__u32 cpu;
	__u64 time, latest; /* the sample's own time lies in this range */
	__u64 sp;	    /* the user stack pointer, which the sample must have too */
};

/* A walk's result, and all of its variables: the verifier does not follow those in memory. */
struct python_work {
	struct python_item items[PYTHON_MAX_ITEMS];
	__u64 count;

	struct python_layout layout;
	__u64 thread_pointer, interpreter, thread, cframe, frame;
	__u64 entries, restarts;

	__u64 code, code_id, hash; /* of the latest frame */
	struct python_span {
		__u64 address;
		__u32 size, width;
	} parts[PYTHON_PARTS];
	struct python_piece piece;
	__u8 frame_copy[80], code_copy[200];
};
