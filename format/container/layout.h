/* The numbers of format 1. docs/format.md says what they mean. None is ever reused. */
#pragma once

#include "format/base/util.h"

#define FORMAT_MAJOR 1
#define FORMAT_MINOR 0

#define CHUNK_SYNC "\x89KTR\r\n\x1a\n"
#define CHUNK_SYNC_SIZE 8
#define CHUNK_HEADER_SIZE 64

#define CHUNK_MAX_RAW (8 * MiB)
#define CHUNK_MAX_STORED (9 * MiB)
/* The sum over a segment's data chunks of the header and the larger of the two body sizes. */
#define SEGMENT_MAX_SIZE (16 * MiB)
#define WINDOW_LOG 21

/* Chunk kinds, record kinds and event types from this number up may be skipped. */
#define FIRST_SKIPPABLE 64

enum chunk_kind {
	CHUNK_RUN = 1,
	CHUNK_SEGMENT,
	CHUNK_DATA,
	CHUNK_END,
};

enum chunk_flag {
	CHUNK_ZSTD = 1 << 0,
	CHUNK_FIRST = 1 << 1,	/* the first data chunk of its segment */
	CHUNK_NOTICES = 1 << 2, /* holds a LOST, THROTTLE or NOTE event */
};

enum record_kind {
	/* In data chunks. */
	RECORD_SCHEMA = 1,
	RECORD_TASK,
	RECORD_CGROUP,
	RECORD_MODULE,
	RECORD_SYMBOL,
	RECORD_CONTEXT,
	RECORD_FRAMES,
	RECORD_STACKS,
	RECORD_EVENTS,

	/* In run and segment chunks. */
	RECORD_RUN = 16,
	RECORD_ARGUMENT,
	RECORD_LABEL,
	RECORD_NOTE,
	RECORD_SOURCE,

	/* In end chunks. */
	RECORD_TOTALS = 24,
};

/* Events are stored by column, since like values compress better side by side. */
enum column {
	COLUMN_CONTEXT,
	COLUMN_TIME,
	COLUMN_STACK,
	COLUMN_VALUE,
	COLUMN_DATA,
	COLUMNS,
};

/* Which of the last three columns the events of a context have an entry in. */
enum context_column {
	HAS_STACK = 1 << 0,
	HAS_VALUE = 1 << 1,
	HAS_DATA = 1 << 2,
};

/* The low bits of a frame's first number. */
enum frame_bit {
	FRAME_RETURN = 1 << 0,
	FRAME_NAMED = 1 << 1,
};
#define FRAME_BITS 2

/* A stack node's caller: the node before it, a root with its cut, or a node by id. */
#define CALLER_PREVIOUS 0
#define CALLER_ROOT 1
#define CALLER_BY_ID 16

#define TOTALS_SALVAGED 1
