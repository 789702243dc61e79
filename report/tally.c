/*
 * Feeds a profile. For each event a thread only adds to the sum for its group and stack. When the
 * segment ends, each distinct stack is followed into the profile's call tree once.
 */
#include "format/payload/syscall/signature.h"
#include "format/profile/merger.h"
#include "format/query/sum.h"
#include "report/grouping.h"
#include "report/profile.h"
#include "report/samplelog.h"

/* The events of one group that have the same stack. */
struct sum {
	struct weight weight;
	const struct stack *stack;
	uint32_t group;
	uint32_t next; /* of the same group, as an id */
	uint32_t node; /* where its stack ends, once it is merged */
	uint8_t cut;
	bool mapped;
};

/* What a sum of syscalls has besides. Every positive result counts as bytes here. */
struct outcome {
	uint64_t errors, bytes;
};

/* Events on their way to their sum. */
struct queued_event {
	const struct stack *stack;
	uint32_t group;
	uint32_t index; /* in latest_sums */
	struct weight weight;
	struct outcome outcome;
};

#define QUEUE_SIZE 64

/* The plain samples of a stack, since it was last seen in another group. */
struct repeats {
	uint32_t group, samples;
	uint64_t period;
};

struct origin {
	struct event event; /* the first of the group */
	uint32_t group, first_sum;
	enum unit unit; /* of --sum */
	uint64_t unsummed;
};

/* The sums of a group, and the root that one of their measures is added under. */
struct batch {
	uint32_t root, metric, first_sum;
	bool has_sites;
};

struct tally {
	struct grouping grouping;
	struct intern shared_groups;
	VEC(uint32_t) context_groups; /* the id in @shared_groups, by context */
	struct queued_event queue[QUEUE_SIZE];
	size_t queued;
	VEC(struct sum) sums;	      /* by id - 1 */
	VEC(struct outcome) outcomes; /* likewise, as far as any has one */
	VEC(uint32_t) latest_sums;    /* by stack, or by frame if stacks are not kept */
	struct map sum_ids;	      /* by key */
	VEC(struct repeats) repeats;  /* by stack */
	VEC(uint32_t) origin_ids;     /* by group */
	VEC(struct origin) origins;
	VEC(struct logged_sample) samples; /* with the index of their sum in place of a node */

	/* For the commit. The first two arrays are indexed by the ids of handles. */
	struct profile *profile;
	struct stack_merger merger;
	VEC(uint32_t) symbol_spots;
	VEC(uint32_t) module_ids; /* among the profile's */
	VEC(struct batch) batches;
	bool exact; /* frames of one function can have different spots */
};

static void tally_deinit(void *data)
{
	struct tally *tally = data;

	grouping_deinit(&tally->grouping);
	intern_deinit(&tally->shared_groups);
	vec_deinit(&tally->context_groups);
	map_deinit(&tally->sum_ids);
	vec_deinit(&tally->sums);
	vec_deinit(&tally->latest_sums);
	vec_deinit(&tally->outcomes);
	vec_deinit(&tally->repeats);
	vec_deinit(&tally->origin_ids);
	vec_deinit(&tally->origins);
	vec_deinit(&tally->samples);
	stack_merger_deinit(&tally->merger);
	vec_deinit(&tally->symbol_spots);
	vec_deinit(&tally->module_ids);
	vec_deinit(&tally->batches);
}

static uint32_t add_shared_group(struct tally *tally, const struct event *event)
{
	AUTO_BUF struct buf key = { 0 };

	buf_varint(&key, event->type);
	buf_varint(&key, event->schema->handle.id);
	buf_varint(&key, event->cgroup ? event->cgroup->handle.id : 0);
	buf_puts(&key, event->task->comm);
	return intern_add(&tally->shared_groups, buf_bytes(&key), NULL);
}

/*
 * The threads of a command have a context for each CPU and period, and mostly the same stacks.
 * Where no key tells those contexts apart they share a group, and so each stack has one sum.
 */
static inline uint32_t group_of(const struct profile *profile, struct tally *tally,
				const struct event *event)
{
	if (profile->keys->fields.count || profile->keys->by_task_or_cpu)
		return grouping_add(&tally->grouping, profile->keys, event);

	uint32_t *group = vec_slot(&tally->context_groups, event->context);

	if (unlikely(!*group))
		*group = add_shared_group(tally, event);
	return *group;
}

static struct origin *origin_of(struct tally *tally, uint32_t group, const struct event *event)
{
	uint32_t *id = vec_slot(&tally->origin_ids, group);

	if (unlikely(!*id)) {
		vec_push(&tally->origins, (struct origin){ .event = *event, .group = group });
		*id = tally->origins.count;
	}
	return &tally->origins.items[*id - 1];
}

/* All reasons that only a newer kt knows count as one. */
static uint32_t cut_of(const struct stack *stack)
{
	return stack ? MIN(stack->cut, CUT_REASONS) : CUT_NONE;
}

static uint32_t add_sum(struct tally *tally, const struct queued_event *event)
{
	struct origin *origin = &tally->origins.items[tally->origin_ids.items[event->group] - 1];

	vec_push(&tally->sums, (struct sum){ .stack = event->stack,
					     .group = event->group,
					     .next = origin->first_sum,
					     .cut = cut_of(event->stack) });
	origin->first_sum = tally->sums.count;
	return tally->sums.count;
}

static uint64_t sum_key(uint32_t group, uint32_t index, uint32_t cut)
{
	return map_key(group, index * (CUT_REASONS + 1) + cut);
}

static uint32_t index_of(const struct profile *profile, const struct stack *stack)
{
	if (!stack)
		return 0;
	return profile->options.stacks ? stack->handle.id : stack->frame->handle.id;
}

/*
 * A stack mostly recurs in the group that it was last seen in, so an array finds its sum. Only
 * the sums that were pushed out of that array go into the map.
 */
static size_t find_sum(struct tally *tally, const struct queued_event *event)
{
	uint32_t *latest = &tally->latest_sums.items[event->index];

	if (!*latest)
		return (*latest = add_sum(tally, event)) - 1;

	struct sum *last = &tally->sums.items[*latest - 1];
	const uint64_t key = sum_key(event->group, event->index, cut_of(event->stack));
	const uint64_t last_key = sum_key(last->group, event->index, last->cut);

	if (key != last_key) {
		if (!last->mapped)
			map_put(&tally->sum_ids, last_key, *latest);
		last->mapped = true;
		*latest = map_get(&tally->sum_ids, key) ?: add_sum(tally, event);
	}
	return *latest - 1;
}

static bool keeps_log(const struct profile *profile)
{
	return unlikely(profile->options.log) && !profile->options.sum;
}

/*
 * The way from an event to its sum is a chain of loads that miss the cache: the stack, its frame,
 * the id of the sum, the sum. Taking each step for the whole queue lets those misses overlap.
 */
static void empty_queue(const struct profile *profile, struct tally *tally)
{
	struct queued_event *const queue = tally->queue, *const end = queue + tally->queued;
	uint32_t highest = 0;

	for (struct queued_event *event = queue; event < end; event++) {
		event->index = index_of(profile, event->stack);
		highest = MAX(highest, event->index);
	}
	vec_slot(&tally->latest_sums, highest);
	for (const struct queued_event *event = queue; event < end; event++) {
		const uint32_t id = tally->latest_sums.items[event->index];

		if (id)
			__builtin_prefetch(&tally->sums.items[id - 1]);
	}
	for (const struct queued_event *event = queue; event < end; event++) {
		const size_t sum = find_sum(tally, event);

		weight_add(&tally->sums.items[sum].weight, event->weight);
		if (event->outcome.errors || event->outcome.bytes) {
			struct outcome *outcome = vec_slot(&tally->outcomes, sum);

			outcome->errors += event->outcome.errors;
			outcome->bytes = add_saturating(outcome->bytes, event->outcome.bytes);
		}
		if (keeps_log(profile))
			tally->samples.items[tally->samples.count - (end - event)].node = sum;
	}
	tally->queued = 0;
}

static inline void enqueue(const struct profile *profile, struct tally *tally, uint32_t group,
			   const struct stack *stack, struct weight weight, struct outcome outcome)
{
	__builtin_prefetch(stack);
	tally->queue[tally->queued++] =
		(struct queued_event){ stack, group, .weight = weight, .outcome = outcome };
	if (tally->queued == QUEUE_SIZE)
		empty_queue(profile, tally);
}

static void tally_add(const void *context, void *data, const struct event *event)
{
	const struct profile *profile = context;
	struct tally *tally = data;
	struct summand summand = { .amount = event_tree_period(event) };

	if (profile->options.sum) {
		summand = summand_of(profile->options.sum, &tally->grouping.reader, event);
		if (!summand.present)
			return;
	}

	const uint32_t group = group_of(profile, tally, event);
	struct origin *origin = origin_of(tally, group, event);

	if (profile->options.sum) {
		origin->unit = MAX(origin->unit, summand.unit);
		origin->unsummed += summand.unusable;
	}
	if (keeps_log(profile))
		vec_push(&tally->samples,
			 logged_sample_of(event, summand.amount, cut_of(event->stack)));

	const struct outcome outcome = {
		.errors = event_failed(event),
		.bytes = event_has_result(event) && event->ret > 0 ? event->ret : 0,
	};

	enqueue(profile, tally, group, event->stack, (struct weight){ 1, summand.amount }, outcome);
}

static void enqueue_repeats(const struct profile *profile, struct tally *tally,
			    const struct segment *segment, uint32_t stack)
{
	const struct repeats *repeats = &tally->repeats.items[stack];

	if (repeats->samples)
		enqueue(profile, tally, repeats->group, segment_stack(segment, stack),
			(struct weight){ repeats->samples, repeats->period },
			(struct outcome){ 0 });
}

/* Most samples repeat a stack, and are counted without a look at it. */
static void tally_add_samples(const void *context, void *data, const struct segment *segment,
			      const struct plain_sample *samples, size_t count)
{
	const struct profile *profile = context;
	struct tally *tally = data;
	uint32_t highest = 0;

	for (size_t i = 0; i < count; i++)
		highest = MAX(highest, samples[i].stack);
	vec_slot(&tally->repeats, highest);
	for (const struct plain_sample *sample = samples; sample < samples + count; sample++) {
		const uint32_t group = group_of(profile, tally, sample->like);
		struct repeats *repeats = &tally->repeats.items[sample->stack];

		if (repeats->group != group) {
			enqueue_repeats(profile, tally, segment, sample->stack);
			origin_of(tally, group, sample->like);
			*repeats = (struct repeats){ .group = group };
		}
		repeats->samples++;
		repeats->period = add_saturating(repeats->period, sample->period);
	}
}

/* A group lists its latest sum first, so the commit will meet these stacks in their own order. */
static void tally_end(const void *context, void *data, const struct segment *segment)
{
	struct tally *tally = data;
	size_t most = tally->sums.count + tally->queued;

	vec_for_each(repeats, &tally->repeats)
		most += repeats->samples > 0;
	vec_reserve(&tally->sums, most);
	while (tally->repeats.count) {
		enqueue_repeats(context, tally, segment, tally->repeats.count - 1);
		tally->repeats.count--;
	}
	empty_queue(context, tally);
	vec_deinit(&tally->repeats);
	vec_deinit(&tally->latest_sums);
}

static uint32_t make_spot(struct profile *profile, const struct frame *frame, bool is_site)
{
	struct spot spot = { .place = keyset_place(profile->keys, frame, is_site) };

	if (profile->options.stacks)
		spot.label = keyset_frame_label(profile->keys, frame,
						is_site || profile->options.exact_labels);
	return profile_add_spot(profile, spot);
}

static uint64_t function_key(struct keyset *keys, const struct frame *frame)
{
	const struct symbol *symbol = frame->symbol;

	if (!symbol)
		return frame->bounds ? frame->bounds->start : frame->offset;
	return map_key(keyset_add_text(keys, symbol->name),
		       symbol->qualifier ? keyset_add_text(keys, symbol->qualifier) : 0);
}

/* The same functions, and the same frames without one, recur in segment after segment. */
static uint32_t recall_spot(struct profile *profile, struct tally *tally, const struct frame *frame)
{
	uint32_t *id = vec_slot(&tally->module_ids, frame->module->handle.id);

	if (!*id)
		*id = 2 * intern_string(&profile->modules, frame->module->path) +
		      frame_in_kernel(frame);

	struct known_spots *known = vec_slot(&profile->known_spots, *id);
	struct map *spots = frame->symbol ? &known->by_name : &known->by_offset;
	uint64_t key = function_key(profile->keys, frame);
	uint32_t spot = map_get(spots, key);

	if (!spot) {
		spot = make_spot(profile, frame, false);
		map_put(spots, key, spot);
	}
	return spot;
}

static uint32_t spot_of(void *context, const struct frame *frame)
{
	struct tally *tally = context;
	struct profile *profile = tally->profile;

	if (tally->exact)
		return make_spot(profile, frame, false);
	if (!frame->symbol)
		return recall_spot(profile, tally, frame);

	uint32_t *spot = vec_slot(&tally->symbol_spots, frame->symbol->handle.id);

	if (!*spot)
		*spot = recall_spot(profile, tally, frame);
	return *spot;
}

static uint32_t spot_of_name(void *context, const char *name, UNUSED bool in_kernel)
{
	struct profile *profile = ((struct tally *)context)->profile;
	struct spot spot = { keyset_nowhere(profile->keys, name),
			     keyset_add_text(profile->keys, name) };

	return profile_add_spot(profile, spot);
}

static uint32_t find_node(struct profile *profile, struct tally *tally, const struct batch *batch,
			  const struct stack *stack)
{
	uint32_t parent = batch->root;

	if (!stack)
		return call_tree_child(&profile->calls, parent,
				       spot_of_name(tally, NAME_UNKNOWN, false));
	if (profile->options.stacks)
		parent = stack_merger_add_callers(&tally->merger, parent, stack);
	return call_tree_child(&profile->calls, parent,
			       batch->has_sites ? make_spot(profile, stack->frame, true) :
						  stack_merger_label(&tally->merger, stack->frame));
}

static struct weight weigh(const struct tally *tally, const struct sum *sum, enum measure measure)
{
	const size_t index = sum - tally->sums.items;
	const struct outcome outcome = index < tally->outcomes.count ?
					       tally->outcomes.items[index] :
					       (struct outcome){ 0 };

	switch (measure) {
	case MEASURE_CALLS:
		return (struct weight){ sum->weight.samples, sum->weight.samples };
	case MEASURE_ERRORS:
		return (struct weight){ outcome.errors, outcome.errors };
	case MEASURE_BYTES:
		return (struct weight){ outcome.bytes ? sum->weight.samples : 0, outcome.bytes };
	default:
		return sum->weight;
	}
}

/* Each step is taken for all the @sums, for the same reason as in empty_queue(). */
static void merge_sums(struct profile *profile, struct tally *tally, const struct batch *batch,
		       struct sum *const *sums, size_t count)
{
	struct metric *metric = &profile->metrics.items[batch->metric];
	const struct stack *stacks[QUEUE_SIZE];

	for (size_t i = 0; i < count; i++) {
		stacks[i] = sums[i]->stack;
		metric->cuts[sums[i]->cut] += weigh(tally, sums[i], metric->measure).samples;
	}
	stack_merger_prefetch(&tally->merger, stacks, count);
	for (size_t i = 0; i < count; i++)
		sums[i]->node = find_node(profile, tally, batch, stacks[i]);
	for (size_t i = 0; i < count; i++)
		call_tree_add_weight(&profile->calls, sums[i]->node,
				     weigh(tally, sums[i], metric->measure));
}

static void merge_batch(struct profile *profile, struct tally *tally, const struct batch *batch)
{
	const enum measure measure = profile->metrics.items[batch->metric].measure;
	struct sum *sums[QUEUE_SIZE];
	size_t count = 0;

	for (uint32_t id = batch->first_sum; id;) {
		struct sum *sum = &tally->sums.items[id - 1];

		id = sum->next;
		if (weigh(tally, sum, measure).samples)
			sums[count++] = sum;
		if (count == QUEUE_SIZE || !id) {
			merge_sums(profile, tally, batch, sums, count);
			count = 0;
		}
	}
}

static void add_batches(struct profile *profile, struct tally *tally, const struct origin *origin)
{
	const struct event *event = &origin->event;
	struct root root = {
		.metric = profile_meet_run(profile, event->run)[event->schema->source],
		.origin = grouping_origin(&tally->grouping, profile->keys, origin->group, event),
		.run = profile->options.by_run ? event->run->number : 0,
	};
	struct metric *metric = &profile->metrics.items[root.metric];
	unsigned measures = profile_measures(profile, event_source(event));
	bool has_sites = event_is(event, KIND_SITED) && !profile->options.merges_sites;

	metric->unit = MAX(metric->unit, origin->unit);
	metric->unsummed += origin->unsummed;
	stack_merger_set_segment(&tally->merger, event->segment);
	intern_string(&profile->commands, event->task->comm);
	if (profile->options.by_call && event_is(event, KIND_CALL))
		root.call = keyset_add_text(profile->keys, event->schema->name);
	if (measures > 1 && !signature_counts_bytes(event->schema->detail))
		measures--;
	for (; measures--; root.metric++)
		vec_push(&tally->batches,
			 (struct batch){ profile_add_root(profile, root), root.metric,
					 origin->first_sum, has_sites });
}

static int compare_batches(const void *left, const void *right)
{
	const struct batch *a = left, *b = right;

	return COMPARE(a->root, b->root) ?: COMPARE(a->first_sum, b->first_sum);
}

static void tally_commit(void *context, void *data, const struct segment *segment)
{
	struct profile *profile = context;
	struct tally *tally = data;

	keyset_settle(profile->keys, segment_run(segment));
	tally->profile = profile;
	tally->merger.tree = &profile->calls;
	tally->merger.labeller = (struct labeller){ spot_of, spot_of_name, tally };
	tally->merger.tops_in_turn = true;
	tally->exact = profile->options.exact_labels || keyset_needs_offsets(profile->keys);
	vec_for_each(origin, &tally->origins)
		add_batches(profile, tally, origin);
	/* The merger is promised that each root is finished before the next. */
	vec_sort(&tally->batches, compare_batches);
	vec_for_each(batch, &tally->batches)
		merge_batch(profile, tally, batch);
	vec_for_each(sample, &tally->samples) {
		sample->node = tally->sums.items[sample->node].node;
		sample_log_add(profile->options.log, *sample);
	}

	/* Whichever thread next needs memory gets this, and need not fault in its own. */
	tally_deinit(tally);
	*tally = (struct tally){ 0 };
}

struct consumer profile_consumer(struct profile *profile)
{
	const bool needs_events =
		profile->options.sum || profile->options.log || profile->keys->fields.count;

	return (struct consumer){
		.context = profile,
		.traits = KIND_COUNTED | profile->options.traits,
		.tally_size = sizeof(struct tally),
		.add = tally_add,
		.add_samples = needs_events ? NULL : tally_add_samples,
		.end = tally_end,
		.commit = tally_commit,
		.tally_deinit = tally_deinit,
	};
}
