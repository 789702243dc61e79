#include "format/perfdata/translate.h"

#include "format/perfdata/decode.h"

/* Newer than some of the headers that kt builds with. */
#define MISC_DROPPED_BY_FILTER (1 << 15)

#define NAMED UINTPTR_MAX

static void reject(struct perf_translator *translator, const struct perf_record *record,
		   const char *cause)
{
	struct perf_section origin = perf_record_origin(record->bytes);

	perf_found_damage(translator->findings, origin.offset, origin.size, cause);
}

/* The offset of the first @marker in @chain, or its size. */
static size_t chain_find(struct bytes chain, uint64_t marker)
{
	for (struct cursor in = cursor_over(chain); cursor_left(&in);)
		if (cursor_u64(&in) == marker)
			return cursor_offset(&in) - 8;
	return chain.size;
}

/* The attr does not show the kernel's default limit, but a walk that ends exactly there does. */
static bool ends_at_default_limit(struct bytes chain)
{
	size_t frames = chain.size / 8;

	if (frames < PERF_MAX_STACK_DEPTH || frames > PERF_MAX_STACK_DEPTH + 2)
		return false;
	for (struct cursor in = cursor_over(chain); cursor_left(&in);)
		frames -= cursor_u64(&in) >= PERF_CONTEXT_MAX;
	return frames == PERF_MAX_STACK_DEPTH;
}

/* With --call-graph lbr, the CPU's list of calls stands in for the callers in user space. */
static struct bytes chain_from_calls(struct buf *out, struct bytes chain, struct bytes calls)
{
	size_t user = chain_find(chain, PERF_CONTEXT_USER);

	if (chain.size - user < 16)
		return chain;
	out->size = 0;
	buf_put(out, chain.data, user + 16);
	for (struct cursor in = cursor_over(calls); cursor_left(&in); cursor_take(&in, 16))
		buf_le(out, cursor_u64(&in) + 1, 8); /* a caller is looked up one byte earlier */
	return buf_bytes(out);
}

static void join_chain(struct buf *out, struct raw_stack *stack, struct bytes user_chain)
{
	out->size = 0;
	buf_put(out, stack->chain.data, stack->chain.size);
	buf_le(out, PERF_CONTEXT_USER, 8);
	buf_put(out, user_chain.data, user_chain.size);
	stack->chain = buf_bytes(out);
	stack->deferred = false;
	/* The attr's limit is not for a deferred walk. */
	stack->chain_limit = 0;
}

static void adjust_chain(struct perf_translator *translator, const struct perf_event_attr *attr,
			 struct raw_stack *stack, const struct perf_extras *extras)
{
	struct bytes *chain = &stack->chain;

	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK && extras->branches.size)
		*chain = chain_from_calls(&translator->chain, *chain, extras->branches);
	else if (!stack->chain_limit && ends_at_default_limit(*chain))
		stack->chain_limit = PERF_MAX_STACK_DEPTH;
}

void perf_translator_preview(struct perf_translator *translator, const struct perf_record *record)
{
	struct cursor in = cursor_over(record->bytes);

	cursor_take(&in, PERF_RECORD_HEADER_SIZE + 4);

	uint32_t tid = cursor_u32(&in);
	const char *comm = cursor_cstring(&in);

	if (tid && cursor_ok(&in) && !map_get(&translator->naming, tid))
		map_put(&translator->naming, tid, intern_string(&translator->names, comm));
}

/*
 * Old versions of perf do not name their command, whose first samples come from within its exec.
 * Like perf report, give those the first name that the thread is known by.
 */
static struct error *name_in_advance(struct perf_translator *translator,
				     const struct raw_event *sample)
{
	uintptr_t name = map_get(&translator->naming, (uint32_t)sample->tid);

	if (likely(!name || name == NAMED))
		return NULL;
	map_put(&translator->naming, (uint32_t)sample->tid, NAMED);
	return resolver_add(translator->resolver,
			    &(struct raw_event){ .type = RAW_COMM,
						 .flags = EVENT_SYNTHESIZED,
						 .pid = sample->pid,
						 .tid = sample->tid,
						 .cpu = sample->cpu,
						 .time = sample->time,
						 .comm = intern_text(&translator->names, name) });
}

static struct error *add_sample(struct perf_translator *translator,
				const struct perf_file_event *event, struct raw_event *raw)
{
	if (!event->schema.name) {
		translator->findings->skipped++;
		return NULL;
	}
	raw->schema = &event->schema;
	raw->event_type = event->type;
	if (event->type != EVENT_TRACEPOINT)
		raw->data = bytes_of(NULL, 0);
	return resolver_add(translator->resolver, raw);
}

/* How far a counter has come since it was last read. An inherited one counts for each thread. */
static uint64_t advance_counter(struct perf_translator *translator, uint64_t id, int32_t tid,
				uint64_t value)
{
	uint64_t key[] = { id, (uint32_t)tid };
	uint32_t index = intern_add(&translator->counters, bytes_of(key, sizeof(key)), NULL);
	uint64_t *last = vec_slot(&translator->readings, index);
	/* A smaller value belongs to a new thread that has an old one's id. */
	uint64_t delta = value >= *last ? value - *last : value;

	*last = value;
	return delta;
}

/* A sample that reads counters stands for one sample of each that has moved. */
static struct error *add_readings(struct perf_translator *translator,
				  const struct perf_file_event *leader, struct raw_event *raw,
				  struct bytes read)
{
	uint64_t format = leader->attr.read_format;
	size_t times = 8 * __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
							  PERF_FORMAT_TOTAL_TIME_RUNNING));
	bool group = format & PERF_FORMAT_GROUP;
	struct cursor in = cursor_over(read);
	struct bytes data = raw->data;

	cursor_take(&in, group ? 8 + times : 0);
	while (cursor_left(&in)) {
		uint64_t value = cursor_u64(&in);

		cursor_take(&in, group ? 0 : times);

		uint64_t id = cursor_u64(&in);
		const struct perf_file_event *member =
			map_get_pointer(&translator->meta->by_id, id);

		cursor_take(&in, format & PERF_FORMAT_LOST ? 8 : 0);
		member = member ?: group ? NULL : leader;
		raw->period =
			advance_counter(translator, id, leader->attr.inherit ? raw->tid : 0, value);
		raw->data = member == leader ? data : bytes_of(NULL, 0);
		if (!member)
			translator->findings->skipped++;
		else if (raw->period)
			TRY(add_sample(translator, member, raw));
	}
	return NULL;
}

/* False if the record tells of no loss that is not known already. */
static bool count_loss(struct perf_translator *translator, const struct perf_record *record,
		       struct raw_event *raw)
{
	if (record->type == PERF_RECORD_LOST) {
		translator->ring_losses = add_saturating(translator->ring_losses, raw->lost.count);
	} else if (record->misc & MISC_DROPPED_BY_FILTER) {
		return false;
	} else if (!raw->time) {
		/* perf ends with the kernel's totals, which include what LOST records told. */
		uint64_t told = MIN(translator->ring_losses, raw->lost.count);

		translator->ring_losses -= told;
		raw->lost.count -= told;
		raw->lost.cause = LOSS_RING;
	}
	return raw->lost.count;
}

static void complete_mapping(const struct perf_translator *translator, struct raw_mmap *map)
{
	if (!map->build_id.size)
		map->build_id = perf_meta_build_id(translator->meta, map);
	/* Old kernels give its address here. */
	if (!strcmp(map->path, "[vdso]"))
		map->offset = 0;
}

/* kt's own export leads each kernel symbol with one that names its module. False for that one. */
static bool complete_ksymbol(struct perf_translator *translator, struct raw_event *raw)
{
	if (raw->ksymbol.name[0] == '[' && strcmp(raw->ksymbol.name, NAME_UNKNOWN)) {
		translator->ksymbol_module = intern_string(&translator->names, raw->ksymbol.name);
		translator->ksymbol_start = raw->ksymbol.start;
		return false;
	}
	if (translator->ksymbol_module && translator->ksymbol_start == raw->ksymbol.start)
		raw->ksymbol.module = intern_text(&translator->names, translator->ksymbol_module);
	return true;
}

/* Completes a record that is not a sample. False if there is nothing in it to resolve. */
static bool complete(struct perf_translator *translator, const struct perf_record *record,
		     const struct perf_file_event *event, struct raw_event *raw, uint64_t id)
{
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;

	/* These are part of their samples by now, or only repeat a THROTTLE and a KSYMBOL. */
	if (record->type == RECORD_CALLCHAIN_DEFERRED || record->type == PERF_RECORD_UNTHROTTLE ||
	    record->type == PERF_RECORD_BPF_EVENT)
		return false;
	if (raw->type == RAW_NONE || raw->type == RAW_SWITCH || (raw->type == RAW_MMAP && guest)) {
		translator->findings->skipped++;
		return false;
	}
	if (raw->type == RAW_LOST || raw->type == RAW_THROTTLE) {
		event = map_get_pointer(&translator->meta->by_id, id) ?: event;
		raw->schema = event->schema.name ? &event->schema : NULL;
		return raw->type == RAW_THROTTLE || count_loss(translator, record, raw);
	}
	if (raw->type == RAW_KSYMBOL)
		return complete_ksymbol(translator, raw);
	if (raw->type == RAW_MMAP)
		complete_mapping(translator, &raw->mmap);
	if (raw->type == RAW_COMM || raw->type == RAW_FORK)
		map_put(&translator->naming, (uint32_t)raw->tid, NAMED);
	if (!raw->time && event->attr.sample_id_all && event->attr.sample_type & PERF_SAMPLE_TIME)
		raw->flags |= EVENT_SYNTHESIZED;
	return true;
}

struct error *perf_translate(struct perf_translator *translator, const struct perf_turn *turn)
{
	const struct perf_record *record = &turn->record;
	const struct perf_file_event *event = perf_meta_event_of(translator->meta, record->bytes);
	struct perf_extras extras;
	struct raw_event raw;

	if (!event || !perf_record_decode(&event->attr, record->bytes, &raw, &extras)) {
		reject(translator, record,
		       event ? "a record is malformed" : "a record belongs to no known event");
		return NULL;
	}
	if (raw.type != RAW_MEASURED && !complete(translator, record, event, &raw, extras.id))
		return NULL;
	if (perf_time_is_real(raw.time)) {
		translator->now = MAX(translator->now, raw.time);
		raw.flags |= turn->late ? EVENT_LATE : 0;
	} else {
		raw.time = MAX(translator->now, translator->meta->run->start_time);
	}
	if (raw.type != RAW_MEASURED)
		return resolver_add(translator->resolver, &raw);

	TRY(name_in_advance(translator, &raw));
	if (turn->user_chain.data)
		join_chain(&translator->chain, &raw.stack, turn->user_chain);
	else
		adjust_chain(translator, &event->attr, &raw.stack, &extras);
	if (extras.read.size && event->attr.read_format & PERF_FORMAT_ID)
		return add_readings(translator, event, &raw, extras.read);
	return add_sample(translator, event, &raw);
}

void perf_translator_deinit(struct perf_translator *translator)
{
	intern_deinit(&translator->counters);
	vec_deinit(&translator->readings);
	buf_deinit(&translator->chain);
	map_deinit(&translator->naming);
	intern_deinit(&translator->names);
}
