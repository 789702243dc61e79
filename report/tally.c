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
	uint64_t key;
	struct weight weight;
	const struct stack *stack;
	uint32_t next; /* of the same group, as an id */
	uint32_t node; /* where its stack ends, once it is merged */
	bool mapped;
	uint64_t errors, bytes; /* of syscalls; every positive result counts as bytes here */
};

/* An event on its way to its sum. */
struct queued_event {
	const struct stack *stack;
	uint32_t group;
	uint32_t index; /* in latest_sums */
	uint64_t period, bytes;
	bool failed;
};

#define QUEUE_SIZE 64

/* Where the plain samples of a stack go, as long as they stay in one group. */
struct shortcut {
	uint32_t group, sum; /* an index; the group is 0 if there is none yet */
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
	VEC(struct sum) sums;		/* by id - 1 */
	VEC(uint32_t) latest_sums;	/* by stack, or by frame if stacks are not kept */
	struct map sum_ids;		/* by key */
	VEC(struct shortcut) shortcuts; /* by stack */
	VEC(uint32_t) origin_ids;	/* by group */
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
	vec_deinit(&tally->shortcuts);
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

static uint32_t add_sum(struct tally *tally, uint64_t key, const struct queued_event *event)
{
	struct origin *origin = &tally->origins.items[tally->origin_ids.items[event->group] - 1];

	vec_push(&tally->sums,
		 (struct sum){ .key = key, .stack = event->stack, .next = origin->first_sum });
	origin->first_sum = tally->sums.count;
	return tally->sums.count;
}

/* All reasons that only a newer kt knows count as one. */
static uint32_t cut_of(const struct stack *stack)
{
	return stack ? MIN(stack->cut, CUT_REASONS) : CUT_NONE;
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
static struct sum *find_sum(struct tally *tally, const struct queued_event *event)
{
	uint64_t key =
		map_key(event->group, event->index * (CUT_REASONS + 1) + cut_of(event->stack));
	uint32_t *latest = &tally->latest_sums.items[event->index];

	if (!*latest) {
		*latest = add_sum(tally, key, event);
	} else if (tally->sums.items[*latest - 1].key != key) {
		struct sum *last = &tally->sums.items[*latest - 1];

		if (!last->mapped)
			map_put(&tally->sum_ids, last->key, *latest);
		last->mapped = true;
		*latest = map_get(&tally->sum_ids, key) ?: add_sum(tally, key, event);
	}
	return &tally->sums.items[*latest - 1];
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
		struct sum *sum = find_sum(tally, event);

		weight_add(&sum->weight, (struct weight){ 1, event->period });
		if (event->failed)
			sum->errors++;
		if (event->bytes)
			sum->bytes = add_saturating(sum->bytes, event->bytes);
		if (keeps_log(profile))
			tally->samples.items[tally->samples.count - (end - event)].node =
				sum - tally->sums.items;
	}
	tally->queued = 0;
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
	__builtin_prefetch(event->stack);
	tally->queue[tally->queued++] = (struct queued_event){
		.stack = event->stack,
		.group = group,
		.period = summand.amount,
		.bytes = event_has_result(event) && event->ret > 0 ? event->ret : 0,
		.failed = event_failed(event),
	};
	if (tally->queued == QUEUE_SIZE)
		empty_queue(profile, tally);
}

static struct shortcut find_shortcut(const struct profile *profile, struct tally *tally,
				     uint32_t group, const struct event *like,
				     const struct stack *stack)
{
	const struct queued_event event = { stack, group, .index = index_of(profile, stack) };

	origin_of(tally, group, like);
	vec_slot(&tally->latest_sums, event.index);

	const struct sum *sum = find_sum(tally, &event);

	return (struct shortcut){ group, sum - tally->sums.items };
}

/* Most samples repeat a stack, and are added without a look at it. */
static void tally_add_samples(const void *context, void *data, const struct segment *segment,
			      const struct plain_sample *samples, size_t count)
{
	const struct profile *profile = context;
	struct tally *tally = data;

	for (size_t i = 0; i < count; i++) {
		const struct shortcut *shortcut = vec_slot(&tally->shortcuts, samples[i].stack);

		if (shortcut->group)
			__builtin_prefetch(&tally->sums.items[shortcut->sum].weight);
		else
			__builtin_prefetch(segment_stack(segment, samples[i].stack));
	}
	for (const struct plain_sample *sample = samples; sample < samples + count; sample++) {
		const uint32_t group = group_of(profile, tally, sample->like);
		struct shortcut *shortcut = vec_slot(&tally->shortcuts, sample->stack);

		if (shortcut->group != group)
			*shortcut = find_shortcut(profile, tally, group, sample->like,
						  segment_stack(segment, sample->stack));
		weight_add(&tally->sums.items[shortcut->sum].weight,
			   (struct weight){ 1, sample->period });
	}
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

static struct weight weigh(const struct sum *sum, enum measure measure)
{
	switch (measure) {
	case MEASURE_CALLS:
		return (struct weight){ sum->weight.samples, sum->weight.samples };
	case MEASURE_ERRORS:
		return (struct weight){ sum->errors, sum->errors };
	case MEASURE_BYTES:
		return (struct weight){ sum->bytes ? sum->weight.samples : 0, sum->bytes };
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
		metric->cuts[cut_of(stacks[i])] += weigh(sums[i], metric->measure).samples;
	}
	stack_merger_prefetch(&tally->merger, stacks, count);
	for (size_t i = 0; i < count; i++)
		sums[i]->node = find_node(profile, tally, batch, stacks[i]);
	for (size_t i = 0; i < count; i++)
		call_tree_add_weight(&profile->calls, sums[i]->node,
				     weigh(sums[i], metric->measure));
}

static void merge_batch(struct profile *profile, struct tally *tally, const struct batch *batch)
{
	const enum measure measure = profile->metrics.items[batch->metric].measure;
	struct sum *sums[QUEUE_SIZE];
	size_t count = 0;

	for (uint32_t id = batch->first_sum; id;) {
		struct sum *sum = &tally->sums.items[id - 1];

		id = sum->next;
		if (weigh(sum, measure).samples)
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

	empty_queue(profile, tally);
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

	grouping_clear(&tally->grouping);
	intern_clear(&tally->shared_groups);
	tally->context_groups.count = 0;
	map_clear(&tally->sum_ids);
	tally->sums.count = tally->origin_ids.count = tally->origins.count = 0;
	tally->symbol_spots.count = tally->samples.count = tally->shortcuts.count = 0;
	tally->latest_sums.count = tally->module_ids.count = tally->batches.count = 0;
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
		.commit = tally_commit,
		.tally_deinit = tally_deinit,
	};
}
