/*
 * The payload of an event is its data, understood through its schema's detail. Each kind of source
 * has one implementation, which all three programs share. Both are untrusted bytes.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"
#include "format/model/event.h"
#include "format/payload/timestamp.h"
#include "format/payload/value.h"

/* The [trace] settings, which shape a syscall's line of text. */
struct trace_settings {
	bool show_arg_names, show_duration, show_timestamp, show_zeros;
	bool decode_fds, hex_dump, raw_buffers, short_stat;
	uint32_t args_alignment; /* the column at which the result starts, if it can */
};

/* What the command line says about payloads. */
struct payload_options {
	enum time_style time_style;
	bool ns;		 /* times have nine decimals */
	bool failed, strace;	 /* --failed, --strace */
	bool has_duration;	 /* --duration, */
	uint64_t duration;	 /* in nanoseconds */
	struct strings settings; /* each KEY=VALUE of --set */
	struct trace_settings syscalls;
	struct warner warner;
};

/* The "args" object of an event, and the lists that follow it, while they are being written. */
struct json_args {
	struct buf *out;
	size_t count;
	struct buf truncated, unreadable, beside;
};

/* Starts a member. The caller appends its value to the buffer that is returned. */
struct buf *json_args_key(struct json_args *args, const char *name);
/* The same for a member of the event, beside "args". */
struct buf *json_args_beside(struct json_args *args, const char *name);
void json_args_truncated(struct json_args *args, const char *name);
void json_args_unreadable(struct json_args *args, const char *name);

/* @state is what create() made, and @layout what parse() made of the event's schema. */
struct payload_ops {
	/* Optional. Called before the first schema of the kind is parsed. */
	void *(*create)(const struct payload_options *options);
	void (*destroy)(void *state);

	/*
	 * Called once for each distinct schema. Its name and detail stay valid, and are followed by
	 * a NUL, until release(). After an error, which is told once, its events show their data in
	 * hex.
	 */
	struct error *(*parse)(void *state, const struct schema *schema, void **layout);
	void (*release)(void *layout);

	/* What follows "EVENT: " in a line of text, without a newline and safe for a terminal. */
	void (*text)(void *state, void *layout, const struct event *event, struct buf *out);
	void (*json)(void *state, void *layout, const struct event *event, struct json_args *args);
	/*
	 * Optional. A whole line in a layout of its own, without the newline, used unless -F is
	 * given. The stack follows it.
	 */
	void (*line)(void *state, void *layout, const struct event *event, struct buf *out);

	/* Adds the name of each field, with dots before members, and gives the values of one. */
	void (*list)(void *layout, struct intern *names);
	void (*visit)(void *layout, const struct event *event, const char *const *path,
		      struct visitor *visitor);

	/*
	 * Takes user memory out of the event's data, which may move to the empty buffer @room.
	 * @layout is NULL if the schema is not understood.
	 */
	void (*strip)(void *layout, struct event *event, struct buf *room);
};

/* The schemas that one thread has parsed. */
struct payloads;

/* @options must outlive it. Without any, it does not print. */
struct payloads *payloads_create(const struct payload_options *options);
void payloads_destroy(struct payloads *payloads);

/*
 * These take measured events: from one reader at a time, or with a @segment of 0 and a schema that
 * never moves, as the recorder's have.
 */
void payloads_list(struct payloads *payloads, const struct event *event, struct intern *names);
void payloads_visit(struct payloads *payloads, const struct event *event, const char *const *path,
		    struct visitor *visitor);
void payloads_text(struct payloads *payloads, const struct event *event, struct buf *out);

/* False, with nothing written, if the event's kind has no layout of its own. */
bool payloads_line(struct payloads *payloads, const struct event *event, struct buf *out);

/* Takes user memory out of an event of any kind. Its data is then valid until the next call. */
void payloads_strip(struct payloads *payloads, struct event *event);

/* Appends ,"args":{...} and any ,"truncated":[...] and ,"unreadable":[...]; none for a sample. */
void payloads_json(struct payloads *payloads, const struct event *event, struct buf *out);

/* The same, but all as members of an object that was just opened. The caller may add more. */
struct json_args *payloads_json_members(struct payloads *payloads, const struct event *event,
					struct buf *out);
