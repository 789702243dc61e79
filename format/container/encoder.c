#include "format/container/encoder.h"

/* All that the events of a context share. It has no padding, since it is a key. */
struct context_key {
	uint64_t period, step;
	uint32_t flags, schema, task, cgroup;
	int32_t cpu;
	uint16_t type;
	uint8_t columns, parts;
};

void encoder_reset(struct encoder *encoder)
{
	dictionary_reset(&encoder->dictionary);
	encoder->predictions.count = 0;
	encoder->previous_time = 0;
	encoder->newest_stack = 0;
}

void encoder_deinit(struct encoder *encoder)
{
	dictionary_deinit(&encoder->dictionary);
	vec_deinit(&encoder->predictions);
	for (size_t i = 0; i < COLUMNS; i++)
		buf_deinit(&encoder->columns[i]);
	buf_deinit(&encoder->data);
}

/* The event's entry in the data column. */
static struct bytes encode_data(struct encoder *encoder, const struct event *event)
{
	struct buf *out = &encoder->data;

	out->size = 0;
	switch (event->type) {
	case EVENT_SYSCALL:
	case EVENT_SYSCALL_PENDING:
		buf_svarint(out, event->ret);
		buf_put(out, event->data.data, event->data.size);
		break;
	case EVENT_FORK:
	case EVENT_EXIT:
		buf_svarint(out, event->parent.pid);
		buf_svarint(out, event->parent.tid);
		break;
	case EVENT_MMAP:
		buf_varint(out, dictionary_module(&encoder->dictionary, event->mmap.module));
		buf_varint(out, event->mmap.start);
		buf_varint(out, event->mmap.size);
		buf_varint(out, event->mmap.offset);
		buf_varint(out, event->mmap.prot);
		break;
	case EVENT_LOST:
		buf_varint(out, event->lost.count);
		buf_varint(out, event->lost.cause);
		buf_varint(out, event->lost.before);
		buf_varint(out, event->lost.after);
		break;
	case EVENT_NOTE:
		return event->note;
	default:
		return event_has_data(event) ? event->data : bytes_of(NULL, 0);
	}
	return buf_bytes(out);
}

/*
 * A period that never changes goes into the context. If it is a time, it also predicts when the
 * context's next event comes, which leaves only the jitter to store.
 */
static void place_period(struct context_key *key, const struct source *source,
			 const struct event *event)
{
	bool clock = (source->flags & (SOURCE_NANOSECONDS | SOURCE_OFF_CPU)) == SOURCE_NANOSECONDS;
	uint64_t usual =
		clock && source->frequency ? NSEC_PER_SEC / source->frequency : source->period;

	if (event_is(event, KIND_WEIGHS_TIME))
		return;
	if (value_is_duration(event)) {
		key->period = event->period;
		key->columns |= HAS_VALUE;
	} else if (event->period == usual || event->period == 1) {
		key->period = event->period;
		key->step = clock ? event->period : 0;
	} else {
		key->columns |= HAS_VALUE;
	}
}

static uint32_t define_context(struct encoder *encoder, const struct context_key *key)
{
	struct dictionary *dictionary = &encoder->dictionary;
	struct buf *body = &dictionary->scratch;
	bool added;
	uint32_t id =
		intern_add(&dictionary->known[RECORD_CONTEXT], bytes_of(key, sizeof(*key)), &added);

	if (!added)
		return id;
	body->size = 0;
	buf_varint(body, key->type);
	buf_varint(body, key->flags);
	buf_varint(body, key->columns);
	buf_varint(body, key->schema);
	buf_varint(body, key->task);
	buf_varint(body, key->cgroup);
	buf_svarint(body, key->cpu);
	buf_varint(body, key->period);
	buf_varint(body, key->step);
	if (key->parts)
		buf_varint(body, key->parts);
	record_put(&dictionary->records, RECORD_CONTEXT, buf_bytes(body));
	vec_push(&encoder->predictions, (struct prediction){ 0 });
	return id;
}

static void put_time(struct encoder *encoder, struct prediction *prediction, uint64_t step,
		     uint64_t time)
{
	uint64_t expected =
		step && prediction->time ? prediction->time + step : encoder->previous_time;

	buf_svarint(&encoder->columns[COLUMN_TIME], (int64_t)(time - expected));
	prediction->time = encoder->previous_time = time;
}

static void count_in_header(struct chunk_header *header, const struct event *event)
{
	struct time_range interval = event_interval(event);

	if (!header->events++ || interval.first < header->first_time)
		header->first_time = interval.first;
	header->last_time = MAX(header->last_time, interval.last);
	if (event_is(event, KIND_NOTICE))
		header->flags |= CHUNK_NOTICES;
	header->tally.measured += event_is_measured(event) && !(event->flags & EVENT_INTERIM);
	header->tally.throttles += event->type == EVENT_THROTTLE;
	if (event->type == EVENT_LOST)
		header->tally.lost = add_saturating(header->tally.lost, event->lost.count);
}

static void put_parts(struct encoder *encoder, const struct event *event, uint32_t parts,
		      uint32_t peer_stack)
{
	struct buf *columns = encoder->columns;

	if (parts & PART_DURATION)
		buf_varint(&columns[COLUMN_DURATION], event->duration);
	if (parts & PART_RESULT)
		buf_svarint(&columns[COLUMN_RESULT], event->ret);
	if (parts & PART_PEER) {
		buf_varint(&columns[COLUMN_PEER],
			   dictionary_task(&encoder->dictionary, event->peer.task));
		buf_varint(&columns[COLUMN_PEER], peer_stack);
	}
}

/* A stack's first use is a small step past the highest so far; a later one is its plain id. */
static void put_stack(struct encoder *encoder, uint64_t id)
{
	buf_varint(&encoder->columns[COLUMN_STACK],
		   id > encoder->newest_stack ? 2 * (id - encoder->newest_stack) - 1 : 2 * id);
	encoder->newest_stack = MAX(encoder->newest_stack, id);
}

static const char *check(const struct run *run, const struct event *event)
{
	if (event->schema && event->schema->detail.size > SCHEMA_DETAIL_MAX_SIZE)
		return "its schema is larger than 1 MiB";
	if (event->type == EVENT_MMAP && !event->mmap.module)
		return "a mapping has no module";
	return event_problem(event, run);
}

static struct error *refuse(const struct event *event, const char *problem)
{
	return error_new("cannot store a %s event: %s", event_type_name(event->type), problem);
}

static struct error *add(struct encoder *encoder, const struct source *source,
			 const struct event *event, struct bytes data)
{
	struct dictionary *dictionary = &encoder->dictionary;
	const struct stack *peer = event->parts & PART_PEER ? event->peer.stack : NULL;
	uint32_t stack = dictionary_stack(dictionary, event->stack);
	uint32_t peer_stack = peer ? dictionary_stack(dictionary, peer) : 0;

	if ((event->stack && !stack) || (peer && !peer_stack))
		return refuse(event, "its stack is too deep");

	struct context_key key = {
		.type = event->type,
		.flags = event->flags,
		.cpu = MAX(event->cpu, -1),
		.columns = (stack ? HAS_STACK : 0) | (data.size ? HAS_DATA : 0),
		.parts = event->parts & STORED_PARTS & ~kind_implied_parts(event->type, source),
	};

	key.schema = dictionary_schema(dictionary, event->schema);
	key.task = dictionary_task(dictionary, event->task);
	key.cgroup = dictionary_cgroup(dictionary, event->cgroup);
	if (source && event_is_measured(event))
		place_period(&key, source, event);

	uint32_t context = define_context(encoder, &key);
	struct prediction *prediction = &encoder->predictions.items[context - 1];

	buf_varint(&encoder->columns[COLUMN_CONTEXT], context);
	put_time(encoder, prediction, key.step, event->time);
	if (stack)
		put_stack(encoder, stack);
	if (key.columns & HAS_VALUE) {
		uint64_t value = value_is_duration(event) ? event->duration : event->period;

		buf_svarint(&encoder->columns[COLUMN_VALUE], (int64_t)(value - prediction->value));
		prediction->value = value;
	}
	if (data.size)
		buf_blob(&encoder->columns[COLUMN_DATA], data);
	if (key.parts)
		put_parts(encoder, event, key.parts, peer_stack);
	count_in_header(&encoder->header, event);
	return NULL;
}

struct error *encoder_add(struct encoder *encoder, const struct run *run, const struct event *event)
{
	const char *problem = check(run, event);

	if (problem)
		return refuse(event, problem);

	const struct source *source =
		event->schema ? &run->sources.items[event->schema->source] : NULL;
	struct bytes data = encode_data(encoder, event);
	uint32_t implied = kind_implied_parts(event->type, source);

	if (data.size > EVENT_DATA_MAX_SIZE)
		return refuse(event, "its data is larger than 2 MiB");
	if (likely(!(implied & ~event->parts)))
		return add(encoder, source, event, data);

	struct event whole = *event;

	whole.parts |= implied;
	return add(encoder, source, &whole, data);
}

size_t encoder_size(const struct encoder *encoder)
{
	const struct dictionary *dictionary = &encoder->dictionary;
	size_t size = dictionary->records.size + dictionary->frames.size + dictionary->trails.size +
		      dictionary->stacks.size;

	for (size_t i = 0; i < COLUMNS; i++)
		size += encoder->columns[i].size;
	return size;
}

static size_t move(struct buf *to, struct buf *from)
{
	buf_put(to, from->data, from->size);
	from->size = 0;
	return to->size;
}

static size_t move_record(struct buf *to, enum record_kind kind, struct buf *from)
{
	if (from->size)
		record_put(to, kind, buf_bytes(from));
	from->size = 0;
	return to->size;
}

static bool has_parts(const struct encoder *encoder)
{
	for (size_t i = FIRST_PART_COLUMN; i < COLUMNS; i++)
		if (encoder->columns[i].size)
			return true;
	return false;
}

void encoder_take(struct encoder *encoder, struct buf *body, struct chunk_header *header,
		  size_t ends[BODY_PARTS])
{
	struct dictionary *dictionary = &encoder->dictionary;
	struct buf *lead = &encoder->data;
	size_t columns = has_parts(encoder) ? COLUMNS : FIRST_PART_COLUMN, size = 0;
	struct buf *sizes = &dictionary->scratch;

	*ends++ = move(body, &dictionary->records);
	move_record(body, RECORD_FRAMES, &dictionary->frames);
	*ends++ = move_record(body, RECORD_TRAILS, &dictionary->trails);
	*ends++ = move_record(body, RECORD_STACKS, &dictionary->stacks);

	lead->size = sizes->size = 0;
	buf_varint(lead, encoder->header.events);
	for (size_t i = 0; i < columns; i++) {
		buf_varint(i < FIRST_PART_COLUMN ? lead : sizes, encoder->columns[i].size);
		size += encoder->columns[i].size;
	}
	buf_varint(body, RECORD_EVENTS);
	buf_varint(body, lead->size + sizes->size + size);
	move(body, lead);
	for (size_t i = 0; i < COLUMNS; i++) {
		if (i == FIRST_PART_COLUMN)
			move(body, sizes);
		*ends++ = move(body, &encoder->columns[i]);
	}

	*header = encoder->header;
	header->flags |= dictionary->chunk_flags;
	dictionary->chunk_flags = 0;
	encoder->header = (struct chunk_header){ 0 };
}
