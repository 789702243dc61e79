#include "format/perfdata/import.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "format/base/io.h"
#include "format/base/pool.h"
#include "format/resolve/resolver.h"

#define QUEUE_MAX_SIZE (8 * MiB)

struct perf_import {
	pthread_t thread;
	/* The thread's own until it has been joined. */
	struct event_sink sink;
	struct perf_convert_options options;
	const struct run *source;
	struct batch_builder builder;
	struct run_totals counted;
	struct perf_findings findings;
	struct error *error;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	struct run *run;
	VEC(struct event_batch *) queue;
	size_t queue_size;
	struct run_totals totals;
	bool whole, ended, cancelled;
};

static struct perf_import *import_of(struct event_sink *sink)
{
	return container_of(sink, struct perf_import, sink);
}

static void unlock_changed(struct perf_import *import)
{
	pthread_cond_broadcast(&import->changed);
	pthread_mutex_unlock(&import->lock);
}

/* The header alone goes through its encoding, which puts the format's limits on it. */
static struct error *begin_run(struct event_sink *sink, const struct run *run)
{
	struct perf_import *import = import_of(sink);
	AUTO_BUF struct buf header = { 0 };

	run_encode(&header, run);
	if (header.size > CHUNK_MAX_RAW)
		return error_new("the header of %s is larger than 8 MiB", import->options.name);

	struct cursor in = cursor_over(buf_bytes(&header));
	struct run *copy = run_create();

	run_decode(&in, copy, &(struct unknowns){ 0 });
	import->source = run;
	pthread_mutex_lock(&import->lock);
	import->run = copy;
	unlock_changed(import);
	return NULL;
}

static struct error *flush(struct event_sink *sink)
{
	struct perf_import *import = import_of(sink);

	if (!import->builder.batch)
		return NULL;

	struct event_batch *batch = batch_builder_take(&import->builder);

	pthread_mutex_lock(&import->lock);
	while (import->queue_size >= QUEUE_MAX_SIZE && !import->cancelled)
		pthread_cond_wait(&import->changed, &import->lock);
	vec_push(&import->queue, batch);
	import->queue_size += event_batch_size(batch);

	const bool cancelled = import->cancelled;

	unlock_changed(import);
	return cancelled ? error_errno(EPIPE, "nobody reads what %s holds", import->options.name) :
			   NULL;
}

static struct error *add(struct event_sink *sink, const struct event *event)
{
	struct perf_import *import = import_of(sink);

	TRY(batch_builder_add(&import->builder, import->source, event));
	run_totals_count(&import->counted, event);
	return event_batch_is_full(import->builder.batch) ? flush(sink) : NULL;
}

static void expect_stacks(struct event_sink *sink, const struct stack **stacks, size_t count)
{
	batch_builder_expect(&import_of(sink)->builder, stacks, count);
}

static struct error *end_run(struct event_sink *sink, struct run_totals *totals)
{
	struct perf_import *import = import_of(sink);

	TRY(flush(sink));
	run_totals_adopt_counts(totals, &import->counted);
	pthread_mutex_lock(&import->lock);
	import->totals = *totals;
	import->whole = true;
	unlock_changed(import);
	return NULL;
}

static void *run_import(void *argument)
{
	struct perf_import *import = argument;

	thread_set_up("kt-import", 0);
	import->error = perf_data_convert(&import->options, &import->findings);
	fd_close(&import->options.in);
	pthread_mutex_lock(&import->lock);
	import->ended = true;
	unlock_changed(import);
	return NULL;
}

static void destroy(struct perf_import *import)
{
	fd_close(&import->options.in);
	fd_close(&import->options.cancel);
	batch_builder_deinit(&import->builder);
	run_destroy(import->run);
	vec_for_each(batch, &import->queue)
		event_batch_destroy(*batch);
	vec_deinit(&import->queue);
	pthread_cond_destroy(&import->changed);
	pthread_mutex_destroy(&import->lock);
	free(import);
}

struct error *perf_import_start(struct perf_convert_options options, struct perf_import **result)
{
	static const struct event_sink_ops ops = {
		.begin_run = begin_run,
		.add = add,
		.expect_stacks = expect_stacks,
		.flush = flush,
		.end_run = end_run,
	};
	struct perf_import *import = mem_new(struct perf_import);

	import->sink.ops = &ops;
	import->options = options;
	import->options.sink = &import->sink;
	import->options.workers = usable_cpus() > 1 ? resolver_default_workers() : 0;
	pthread_mutex_init(&import->lock, NULL);
	pthread_cond_init(&import->changed, NULL);
	import->options.cancel = eventfd(0, EFD_CLOEXEC);

	const int errnum = import->options.cancel < 0 ?
				   errno :
				   pthread_create(&import->thread, NULL, run_import, import);

	if (errnum) {
		destroy(import);
		return error_errno(errnum, "cannot start a thread to read %s", options.name);
	}
	*result = import;
	return NULL;
}

/* With the lock held. */
static bool is_idle(const struct perf_import *import)
{
	return !import->run && !import->queue.count && !import->ended;
}

bool perf_import_is_idle(struct perf_import *import)
{
	pthread_mutex_lock(&import->lock);

	const bool idle = is_idle(import);

	pthread_mutex_unlock(&import->lock);
	return idle;
}

static void lock_when_ready(struct perf_import *import)
{
	pthread_mutex_lock(&import->lock);
	while (is_idle(import))
		pthread_cond_wait(&import->changed, &import->lock);
}

struct run *perf_import_take_run(struct perf_import *import)
{
	lock_when_ready(import);

	struct run *run = take(import->run);

	pthread_mutex_unlock(&import->lock);
	return run;
}

struct event_batch *perf_import_take_batch(struct perf_import *import)
{
	struct event_batch *batch = NULL;

	lock_when_ready(import);
	if (import->queue.count) {
		batch = import->queue.items[0];
		memmove(import->queue.items, import->queue.items + 1,
			--import->queue.count * sizeof(struct event_batch *));
		import->queue_size -= event_batch_size(batch);
	}
	unlock_changed(import);
	return batch;
}

bool perf_import_totals(struct perf_import *import, struct run_totals *totals)
{
	lock_when_ready(import);

	const bool whole = import->whole;

	if (whole)
		*totals = import->totals;
	pthread_mutex_unlock(&import->lock);
	return whole;
}

struct error *perf_import_finish(struct perf_import *import, struct perf_findings *findings)
{
	pthread_mutex_lock(&import->lock);
	import->cancelled = true;
	unlock_changed(import);
	eventfd_write(import->options.cancel, 1);
	pthread_join(import->thread, NULL);

	struct error *error = import->error;

	*findings = import->findings;
	destroy(import);
	return error;
}
