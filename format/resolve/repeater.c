#include "format/resolve/repeater.h"

static struct sample_traits traits_of(const struct raw_event *raw)
{
	return (struct sample_traits){ .schema = raw->schema,
				       .cgroup = raw->cgroup,
				       .pid = raw->pid,
				       .tid = raw->tid,
				       .mode = raw->stack.mode,
				       .chain_limit = raw->stack.chain_limit };
}

static bool has_traits(const struct raw_event *raw, const struct sample_traits *traits)
{
	return raw->schema == traits->schema && raw->cgroup == traits->cgroup &&
	       raw->pid == traits->pid && raw->tid == traits->tid &&
	       raw->stack.mode == traits->mode && raw->stack.chain_limit == traits->chain_limit;
}

static struct sample_model *slot_of(struct repeater *repeater, const struct raw_event *raw)
{
	const uint32_t thread = (uint32_t)raw->tid + 37 * raw->schema->source;

	return &repeater->models[(2 * thread + (raw->stack.mode == RAW_MODE_USER)) %
				 REPEATER_MODELS];
}

void repeater_add_model(struct repeater *repeater, struct job *job, const struct raw_event *raw)
{
	repeater->job = job;
	*slot_of(repeater, raw) = (struct sample_model){
		.traits = traits_of(raw),
		.epoch = repeater->epoch,
		.setting = stack_cache_setting(repeater->cache, vec_last(&job->events)->walks[0]),
		.index = job->events.count - 1,
	};
}

/* For a chain that the cache does not know. Returns the entry that the walk will fill. */
static struct cached_stack *add_walk(struct repeater *repeater, const struct repeat *repeat,
				     const struct chain_lookup *lookup)
{
	struct walk walk = *repeater->job->events.items[repeat->model]->walks[0];

	walk.raw.ip = lookup->ip;
	walk.raw.chain = buf_bytes(&lookup->chain);
	walk.time = repeat->time;
	walk.cache_key = lookup->key;
	stack_cache_claim(repeater->cache, &walk);
	job_add_walk(repeater->job, &walk);
	return walk.cached;
}

static void find_stacks(struct repeater *repeater)
{
	const size_t first = repeater->job->repeats.count - repeater->lookup_count;

	for (size_t i = 0; i < repeater->lookup_count; i++) {
		const struct chain_lookup *lookup = &repeater->lookups[i];
		struct repeat *repeat = &repeater->job->repeats.items[first + i];

		repeat->stack = stack_cache_get(repeater->cache, lookup->key);
		if (!repeat->stack)
			repeat->stack = add_walk(repeater, repeat, lookup);
	}
	repeater->lookup_count = 0;
}

bool repeater_add(struct repeater *repeater, const struct raw_event *raw)
{
	const struct sample_model *model = slot_of(repeater, raw);

	if (model->epoch != repeater->epoch || !has_traits(raw, &model->traits) ||
	    job_is_full(repeater->job))
		return false;

	struct chain_lookup *lookup = &repeater->lookups[repeater->lookup_count++];

	lookup->key = stack_cache_key(model->setting, &raw->stack);
	stack_cache_prefetch(repeater->cache, lookup->key);
	lookup->ip = raw->stack.ip;
	lookup->chain.size = 0;
	buf_put(&lookup->chain, raw->stack.chain.data, raw->stack.chain.size);
	vec_push(&repeater->job->repeats, (struct repeat){ .time = raw->time,
							   .period = raw->period,
							   .cpu = raw->cpu,
							   .model = model->index });
	if (repeater->lookup_count == REPEATER_LOOKUPS)
		find_stacks(repeater);
	return true;
}

void repeater_reset(struct repeater *repeater)
{
	if (!repeater->job)
		return;
	find_stacks(repeater);
	repeater->job = NULL;
	repeater->epoch++;
}

void repeater_deinit(struct repeater *repeater)
{
	for (size_t i = 0; i < REPEATER_LOOKUPS; i++)
		buf_deinit(&repeater->lookups[i].chain);
}
