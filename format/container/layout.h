/* The numbers of format 1. docs/format.md says what they mean. None is ever reused. */
#pragma once

#include "format/model/event.h"

#define FORMAT_MAJOR 1
#define FORMAT_MINOR 1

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
	CHUNK_NAMES = FIRST_SKIPPABLE,
};

enum chunk_flag {
	CHUNK_ZSTD = 1 << 0,
	CHUNK_FIRST = 1 << 1,	       /* the first data chunk of its segment */
	CHUNK_NOTICES = 1 << 2,	       /* holds a LOST, THROTTLE, NOTE or PAUSE event */
	CHUNK_UNNAMED = 1 << 3,	       /* defines a module whose frames a NAMES chunk may name */
	CHUNK_NAMES_EXPECTED = 1 << 4, /* and that is likely */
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

	/* In names chunks. */
	RECORD_LATE_SYMBOL = 32,

	/* In data chunks, and skippable. */
	RECORD_TEXT = FIRST_SKIPPABLE,
	RECORD_TRAILS,
	RECORD_CODE,
};

/* Events are stored by column, since like values compress better side by side. */
enum column {
	COLUMN_CONTEXT,
	COLUMN_TIME,
	COLUMN_STACK,
	COLUMN_VALUE,
	COLUMN_DATA,
	/* These follow the others only where an event has such a part. Format 1.0 lacks them. */
	COLUMN_DURATION,
	COLUMN_RESULT,
	COLUMN_PEER,
	COLUMNS,
};

#define FIRST_PART_COLUMN COLUMN_DURATION

/* Which of the stack, value and data columns the events of a context have an entry in. */
enum context_column {
	HAS_STACK = 1 << 0,
	HAS_VALUE = 1 << 1,
	HAS_DATA = 1 << 2,
};

/* The parts of an event that have a column. */
#define STORED_PARTS (PART_DURATION | PART_RESULT | PART_PEER)

/* The value column holds the period, except in a kind that has always had a duration. */
static inline bool value_is_duration(const struct event *event)
{
	return event_kinds[event->type].parts & PART_DURATION;
}

/* Whether the data column ends in the event's @data. */
static inline bool event_has_data(const struct event *event)
{
	return event_is_measured(event) || event->type == EVENT_COMM;
}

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
#define TOTALS_CONTINUED 2
