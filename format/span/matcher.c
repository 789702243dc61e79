#include "format/span/matcher.h"

#include "format/payload/syscall/call.h"

#define LIVE_MAX_OPEN 65536

/* What the events of one schema are to a span. */
enum role {
	ROLE_DECIDED = 1 << 0,
	ROLE_STARTS = 1 << 1,
	ROLE_ENDS = 1 << 2,
	ROLE_CLOSES = 1 << 3,
};

/* The calls that requests and replies travel in. The first argument of each is its descriptor. */
static const struct transfer {
	const char *call;
	bool writes;
	/* The size of a write's buffer: an argument, or else a field whose values add up to it. */
	unsigned size_argument;
	const char *size_field;
} transfers[] = {
	{ .call = "read" },
	{ .call = "readv" },
	{ .call = "recvfrom" },
	{ .call = "recvmsg" },
	{ "write", true, .size_argument = 2 },
	{ "sendto", true, .size_argument = 2 },
	{ "sendfile", true, .size_argument = 3 },
	{ "writev", true, .size_field = "vec.iov_len" },
	{ "sendmsg", true, .size_field = "msg.msg_iov.iov_len" },
};

struct part {
	uint32_t roles;
	const struct transfer *transfer; /* if it is a read or a write of a request */
};

struct matcher {
	struct matcher_options options;
	struct span_findings findings;
	struct keeper keeper;
	struct pairer pairer;

	uint64_t segment;
	VEC(struct part) parts; /* by the id of a schema in @segment */

	struct filter own_fields;
	const struct field_ref *sizes[ARRAY_SIZE(transfers)];
	struct field_reader reader;
	struct buf key;
};

static void pass_on(void *context, const struct span *span)
{
	struct matcher *matcher = context;

	matcher->findings.whole += span->outcome == SPAN_WHOLE;
	matcher->options.sink.add(matcher->options.sink.context, span);
}

static const struct field_ref *own_field(struct matcher *matcher, const char *name)
{
	const struct field_ref *field = NULL;

	if (name)
		error_free(filter_add_field(&matcher->own_fields, "--span", name, &field));
	return field;
}

/* Whether @side names any of the calls that write, or else any of those that read. */
static bool names_transfers(const struct span_spec *spec, enum span_side side, bool writes)
{
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (transfers[i].writes == writes && span_spec_names(spec, side, transfers[i].call))
			return true;
	return false;
}

/* Whether one side names reads and the other writes: a server's requests, or a client's. */
static bool is_of_requests(const struct span_spec *spec)
{
	bool client = names_transfers(spec, SPAN_START, true);

	return names_transfers(spec, SPAN_START, false) != client &&
	       names_transfers(spec, SPAN_END, false) == client &&
	       names_transfers(spec, SPAN_END, true) != client;
}

struct matcher *matcher_create(const struct matcher_options *options)
{
	struct matcher *matcher = mem_new(struct matcher);

	matcher->options = *options;
	matcher->pairer = (struct pairer){ .sink = { pass_on, matcher },
					   .gaps = options->gaps,
					   .joins = is_of_requests(options->spec) };
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		matcher->sizes[i] = own_field(matcher, transfers[i].size_field);
	return matcher;
}

void matcher_destroy(struct matcher *matcher)
{
	if (!matcher)
		return;
	pairer_deinit(&matcher->pairer);
	keeper_deinit(&matcher->keeper);
	vec_deinit(&matcher->parts);
	filter_deinit(&matcher->own_fields);
	field_reader_deinit(&matcher->reader);
	buf_deinit(&matcher->key);
	free(matcher);
}

const struct span_findings *matcher_findings(const struct matcher *matcher)
{
	return &matcher->findings;
}

static bool pairs_by_socket(const struct matcher *matcher)
{
	return matcher->pairer.joins && !matcher->options.by_thread &&
	       !matcher->options.spec->keys[SPAN_START].count;
}

static const struct transfer *find_transfer(const char *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (!strcmp(call, transfers[i].call))
			return &transfers[i];
	return NULL;
}

static struct part decide_part(struct matcher *matcher, const struct event *event)
{
	const struct span_spec *spec = matcher->options.spec;
	const struct source *source = event_source(event);
	const char *name = event->schema->name;
	bool of_requests = matcher->pairer.joins && event_is(event, KIND_CALL);
	const struct transfer *transfer = of_requests ? find_transfer(name) : NULL;
	struct part part = { ROLE_DECIDED, transfer };

	for (enum span_side side = 0; side < SPAN_SIDES; side++) {
		/*
		 * A server picks write or writev reply by reply, so each stands for all its kind.
		 */
		bool is_kin = transfer && names_transfers(spec, side, transfer->writes);

		if (!is_kin && !span_spec_names(spec, side, name) &&
		    !span_spec_names(spec, side, source->name))
			continue;
		part.roles |= side == SPAN_START ? ROLE_STARTS : ROLE_ENDS;
		matcher->findings.met[side] = true;
		matcher->findings.source_kinds |= UINT32_C(1) << (source->kind % 32);
	}
	if (of_requests && part.roles == ROLE_DECIDED && pairs_by_socket(matcher) &&
	    !strcmp(name, "close"))
		part.roles |= ROLE_CLOSES;
	return part;
}

static struct part part_of(struct matcher *matcher, const struct event *event)
{
	if (unlikely(matcher->segment != event->segment)) {
		matcher->segment = event->segment;
		matcher->parts.count = 0;
	}

	struct part *part = vec_slot(&matcher->parts, event->schema->handle.id);

	if (unlikely(!part->roles))
		*part = decide_part(matcher, event);
	return *part;
}

/* Keys. */

struct first_value {
	struct visitor visitor;
	struct buf *out;
	bool found;
};

/* A number is the same key whatever its type, so that an id may be signed at one end only. */
static void put_first_value(struct visitor *visitor, const struct value *value)
{
	struct first_value *first = container_of(visitor, struct first_value, visitor);

	if (first->found)
		return;
	first->found = true;
	buf_putc(first->out, value->type == VALUE_TEXT);
	if (value->type == VALUE_TEXT)
		buf_blob(first->out, value->text);
	else if (value->type == VALUE_REAL)
		buf_put(first->out, &value->real, sizeof(value->real));
	else
		buf_varint(first->out, value->number);
}

static bool key_from_fields(struct matcher *matcher, enum span_side side, const struct event *event,
			    struct span_key *key)
{
	matcher->key.size = 0;
	vec_for_each(field, &matcher->options.spec->keys[side]) {
		struct first_value first = { { put_first_value, .wants_text = true },
					     .out = &matcher->key };

		field_ref_visit(*field, &matcher->reader, event, &first.visitor);
		if (!first.found) {
			matcher->findings.keyless++;
			return false;
		}
	}
	key->slot = hash_bytes(buf_bytes(&matcher->key));
	return true;
}

/* The path of a call's first argument; empty if none was recorded, as under --no-payload. */
static struct bytes descriptor_path(const struct call *call)
{
	struct cursor pieces = cursor_over(call->pieces);

	for (struct piece piece; piece_next(&pieces, &piece);)
		if (!piece.depth && !piece.slot && piece.state != PIECE_UNREADABLE)
			return piece.bytes;
	return (struct bytes){ 0 };
}

static bool may_be_socket(struct bytes path)
{
	static const char prefix[] = "socket:";

	return !path.size ||
	       (path.size >= strlen(prefix) && !memcmp(path.data, prefix, strlen(prefix)));
}

static bool key_from_socket(struct matcher *matcher, const struct event *event,
			    const struct call *call, struct span_key *key)
{
	struct bytes path = descriptor_path(call);

	if (!call->count || !may_be_socket(path)) {
		matcher->findings.off_sockets++;
		return false;
	}
	matcher->findings.on_sockets++;
	*key = (struct span_key){ map_key(event->task->pid, call->args[0]), hash_bytes(path) };
	return true;
}

static bool find_key(struct matcher *matcher, enum span_side side, const struct event *event,
		     const struct call *call, struct span_key *key)
{
	*key = (struct span_key){ .slot = event->task->serial };
	if (matcher->options.spec->keys[side].count)
		return key_from_fields(matcher, side, event, key);
	return !pairs_by_socket(matcher) || key_from_socket(matcher, event, call, key);
}

/* All zeroes, unless @event is a syscall with data that can be read. */
static void parse_call(const struct event *event, struct call *call)
{
	if (event->type != EVENT_SYSCALL || !call_parse(event->data, call))
		*call = (struct call){ 0 };
}

/* Starts and ends. */

static void keep(struct matcher *matcher, const struct event *event, struct event *copy)
{
	if (matcher->options.live)
		*copy = *event;
	else
		keeper_copy(&matcher->keeper, event, copy);
}

static void start_pair(struct matcher *matcher, struct span_key key, struct event *start)
{
	if (matcher->options.live) {
		start->task = NULL;
		start->cgroup = NULL;
		start->stack = NULL;
		start->peer = (struct peer){ 0 };
		if (matcher->pairer.open.count >= LIVE_MAX_OPEN)
			pairer_finish(&matcher->pairer, start->time);
	}
	pairer_start(&matcher->pairer, key, start);
}

struct total {
	struct visitor visitor;
	uint64_t sum;
};

static void add_to_total(struct visitor *visitor, const struct value *value)
{
	struct total *total = container_of(visitor, struct total, visitor);

	total->sum = add_saturating(total->sum, value->number);
}

/* Whether a write left part of its buffer for a later one. */
static bool is_short_write(struct matcher *matcher, const struct transfer *transfer,
			   const struct event *event, const struct call *call)
{
	struct total total = { .visitor.accept = add_to_total };

	if (!transfer || !transfer->writes)
		return false;
	if (transfer->size_field)
		field_ref_visit(matcher->sizes[transfer - transfers], &matcher->reader, event,
				&total.visitor);
	else
		total.sum = call->args[transfer->size_argument];
	return (uint64_t)event->ret < total.sum;
}

static void add_to_pairs(struct matcher *matcher, struct part part, const struct event *event)
{
	struct call call;
	struct span_key key;
	struct event copy;

	/* A call that never returned marks no moment. EAGAIN and end-of-file move no request. */
	if (event->flags & EVENT_UNFINISHED || (part.transfer && event->ret <= 0))
		return;
	parse_call(event, &call);
	if (part.roles & ROLE_CLOSES && call.count)
		pairer_abandon(&matcher->pairer, map_key(event->task->pid, call.args[0]),
			       event->time);
	if (part.roles & ROLE_ENDS && !is_short_write(matcher, part.transfer, event, &call) &&
	    find_key(matcher, SPAN_END, event, &call, &key)) {
		keep(matcher, event, &copy);
		pairer_end(&matcher->pairer, key, &copy);
	}
	if (part.roles & ROLE_STARTS && !event_failed(event) &&
	    find_key(matcher, SPAN_START, event, &call, &key)) {
		keep(matcher, event, &copy);
		start_pair(matcher, key, &copy);
	}
}

/* Whether the recording holds both ends of an event's duration. */
static bool is_seen_whole(const struct event *event)
{
	struct call call;

	parse_call(event, &call);
	return !(event->flags & (EVENT_UNFINISHED | EVENT_SYNTHESIZED)) &&
	       !(call.flags & CALL_EARLY);
}

static void add_single(struct matcher *matcher, const struct event *event)
{
	if (!(event->parts & PART_DURATION)) {
		matcher->findings.timeless++;
		return;
	}

	struct span span = { .outcome = is_seen_whole(event) ? SPAN_WHOLE : SPAN_UNMATCHED };

	keep(matcher, event, &span.event);
	span.event.time = event_interval(event).first;
	span.event.parts &= ~PART_PRECEDES;
	pass_on(matcher, &span);
}

static void add_counted(struct matcher *matcher, const struct event *event)
{
	struct part part = part_of(matcher, event);

	if (part.roles == ROLE_DECIDED)
		return;
	if (span_spec_is_pair(matcher->options.spec))
		add_to_pairs(matcher, part, event);
	else
		add_single(matcher, event);
}

void matcher_add(struct matcher *matcher, const struct event *event)
{
	if (event_is(event, KIND_COUNTED))
		add_counted(matcher, event);
	else if (event->type == EVENT_RUN_END)
		pairer_finish(&matcher->pairer, UINT64_MAX);
	else if (event->type == EVENT_PAUSE)
		pairer_finish(&matcher->pairer, event->time);
	else if (event->type == EVENT_EXIT && !pairs_by_socket(matcher) &&
		 !matcher->options.spec->keys[SPAN_START].count)
		pairer_abandon(&matcher->pairer, event->task->serial, event->time);
}
