#include "format/perfdata/deferred.h"

#include "format/perfdata/decode.h"

/* Shared by the samples of one stay in the kernel. */
struct stay {
	uint64_t cookie;
	size_t users;
	bool over; /* the chain has come, or never will */
	struct bytes chain;
};

struct perf_waiter {
	struct perf_turn turn;
	struct stay *stay; /* NULL unless it is a sample with a cookie */
	STAILQ_ENTRY(perf_waiter) link;
};

static void stay_release(struct stay *stay)
{
	if (!stay || --stay->users)
		return;
	free((void *)stay->chain.data);
	free(stay);
}

static void end_stay(struct perf_deferrals *deferrals, int32_t tid)
{
	struct stay *stay = map_get_pointer(&deferrals->threads, (uint32_t)tid);

	if (!stay)
		return;
	stay->over = true;
	stay_release(stay);
	map_remove(&deferrals->threads, (uint32_t)tid);
}

/* A stay is kept past its chain, since the thread can be sampled again on its way out. */
static struct stay *find_stay(struct perf_deferrals *deferrals, int32_t tid, uint64_t cookie)
{
	struct stay *stay = map_get_pointer(&deferrals->threads, (uint32_t)tid);

	if (stay && stay->cookie == cookie)
		return stay;
	end_stay(deferrals, tid);
	stay = mem_new(struct stay);
	*stay = (struct stay){ .cookie = cookie, .users = 1 };
	map_put_pointer(&deferrals->threads, (uint32_t)tid, stay);
	return stay;
}

/* Returns the stay that @record has to wait for, if any. */
static struct stay *follow(struct perf_deferrals *deferrals, const struct perf_event_attr *attr,
			   const struct perf_record *record)
{
	struct perf_extras extras;
	struct raw_event raw;

	if (!perf_record_decode(attr, record->bytes, &raw, &extras))
		return NULL;
	if (raw.stack.deferred)
		return find_stay(deferrals, raw.tid, extras.cookie);
	if (record->type == RECORD_CALLCHAIN_DEFERRED) {
		struct stay *stay = find_stay(deferrals, raw.tid, extras.cookie);
		const struct bytes chain = extras.user_chain;

		if (!stay->over)
			stay->chain =
				bytes_of(memcpy(mem_alloc(chain.size + 1), chain.data, chain.size),
					 chain.size);
		stay->over = true;
	}
	/* The chain at the end of an exec is the new program's, which did not make the call. */
	if (raw.type == RAW_EXIT || raw.flags & EVENT_EXEC)
		end_stay(deferrals, raw.tid);
	return NULL;
}

static size_t cost_of(const struct perf_waiter *waiter)
{
	return sizeof(*waiter) + waiter->turn.record.bytes.size;
}

bool perf_deferrals_add(struct perf_deferrals *deferrals, const struct perf_record *record,
			bool late)
{
	if (likely(!deferrals->active)) {
		if (!deferrals->meta->defers)
			return false;
		deferrals->active = true;
		STAILQ_INIT(&deferrals->queue);
	}

	const struct perf_file_event *event = perf_meta_event_of(deferrals->meta, record->bytes);
	struct perf_waiter *waiter = mem_new(struct perf_waiter);

	waiter->turn = (struct perf_turn){ .record = *record, .late = late };
	waiter->stay = event ? follow(deferrals, &event->attr, record) : NULL;
	if (waiter->stay)
		waiter->stay->users++;
	deferrals->size += cost_of(waiter);
	STAILQ_INSERT_TAIL(&deferrals->queue, waiter, link);
	return true;
}

static void forget_given(struct perf_deferrals *deferrals)
{
	if (deferrals->given)
		stay_release(deferrals->given->stay);
	free(take(deferrals->given));
}

const struct perf_turn *perf_deferrals_next(struct perf_deferrals *deferrals)
{
	struct perf_waiter *first = STAILQ_FIRST(&deferrals->queue);

	forget_given(deferrals);
	if (!first || (first->stay && !first->stay->over && deferrals->size <= deferrals->limit))
		return NULL;
	STAILQ_REMOVE_HEAD(&deferrals->queue, link);
	deferrals->size -= cost_of(first);
	deferrals->given = first;
	if (first->stay)
		first->turn.user_chain = first->stay->chain;
	return &first->turn;
}

void perf_deferrals_end(struct perf_deferrals *deferrals)
{
	deferrals->limit = 0;
}

void perf_deferrals_deinit(struct perf_deferrals *deferrals)
{
	forget_given(deferrals);
	map_for_each(entry, &deferrals->threads)
		stay_release(entry->pointer);
	map_deinit(&deferrals->threads);
}
