#include "record/python/python.h"

#include <bpf/bpf.h>
#include <inttypes.h>

#include "format/base/io.h"
#include "format/resolve/unwind.h"
#include "record/bpf/refusal.h"
#include "record/proc/system.h"
#include "record/python/codes.h"
#include "record/python/finder.h"
#include "record/python/programs.h"

struct python {
	struct capture capture;
	struct feed feed;
	const struct capture_context *context;
	bool has_counters, has_objects; /* whose stacks take Python frames */

	pthread_mutex_t lock; /* for these two, since a CPU that comes online adds counters */
	struct python_programs programs;
	int errnum; /* the first failure of @programs, which are left alone from then on */

	bool failure_noted;
	struct python_finder finder;
	struct python_codes codes;
	VEC(struct buf) waiting; /* by CPU: a python_sample whose perf sample comes next */
};

/* Those who take Python frames. */

int python_prepare_object(struct python *python, struct bpf_object *object, bool copies_stacks)
{
	if (!python || !copies_stacks) {
		python_programs_omit(object);
		return 0;
	}
	python->has_objects = true;
	return python_programs_share(&python->programs, object);
}

void python_add_counter(struct python *python, int fd, bool inherited)
{
	if (!python)
		return;
	pthread_mutex_lock(&python->lock);
	python->has_counters = true;
	if (!python->errnum)
		python->errnum = python_programs_add_counter(&python->programs, fd, inherited);
	pthread_mutex_unlock(&python->lock);
}

/* Interpreters. */

/* Returns 0 or an errno. @map is NULL if an interpreter is only expected. */
static int prepare_kernel(struct python *python, int32_t pid, const struct raw_mmap *map,
			  const struct python_binary *binary)
{
	struct python_programs *programs = &python->programs;
	const bool readable = !binary || binary->build.interpreter.runtime;
	int errnum = readable ? python_programs_create_maps(programs) : 0;
	struct python_image image;

	if (!errnum && map && programs->has_maps && python_image_read(pid, &image)) {
		const struct python_interpreter interpreter = python_binary_locate(binary, map);

		errnum = -bpf_map_update_elem(programs->python_images, &image, &interpreter,
					      readable ? BPF_ANY : BPF_NOEXIST);
	}
	if (!readable)
		return 0;
	return errnum || !python->has_counters ? errnum : python_programs_load_sampler(programs);
}

static int try_prepare_kernel(struct python *python, int32_t pid, const struct raw_mmap *map,
			      const struct python_binary *binary)
{
	pthread_mutex_lock(&python->lock);
	if (!python->errnum)
		python->errnum = prepare_kernel(python, pid, map, binary);

	const int errnum = python->errnum;

	pthread_mutex_unlock(&python->lock);
	return errnum;
}

void python_see_mapping(void *context, int32_t pid, const struct raw_mmap *map,
			const struct warner *warner)
{
	struct python *python = context;
	struct python_binary *binary = NULL;

	if (python && python->feed.drain)
		binary = python_finder_find(&python->finder, pid, map);
	if (likely(!binary))
		return;

	const int errnum = try_prepare_kernel(python, pid, map, binary);

	if (!warner || binary->noted)
		return;
	binary->noted = true;
	if (!binary->build.interpreter.runtime) {
		warner_say(warner,
			   "no Python frames for %s: it is %s, and kt reads CPython 3.11 to 3.14",
			   map->path, binary->build.version);
	} else if (errnum && !python->failure_noted) {
		struct error *error = refusal_explain(errnum, "load a BPF program");

		python->failure_noted = true;
		warner_say(warner, "no Python frames: %s", error->message);
		error_free(error);
	}
}

static void see_process(struct python *python, int32_t pid)
{
	AUTO(procmaps_deinit) struct procmaps maps = { 0 };

	system_live.mappings(pid, &maps);
	vec_for_each(map, &maps.maps)
		python_see_mapping(python, pid, map, NULL);
}

/* An interpreter that is found now has frames in its first sample. Any notes are given later. */
static void look_ahead(struct python *python, const struct target *target)
{
	AUTO_NUMBERS struct numbers pids = { 0 };

	if (target->kind == TARGET_COMMAND) {
		if (python_is_started_by(target->executable))
			try_prepare_kernel(python, 0, NULL, NULL);
		return;
	}
	vec_for_each(id, &target->ids)
		see_process(python, *id);
	if (target->kind == TARGET_SYSTEM)
		folder_numbers("/proc", &pids);
	vec_for_each(pid, &pids) {
		AUTO_FREE char *executable = mem_printf("/proc/%d/exe", *pid);

		if (python_is_at(executable))
			see_process(python, *pid);
	}
}

/* Frames. */

/* Code goes around the queue: it is sent only once, and an event of any time may need it. */
static void drain(struct feed *feed, struct batch *batch, bool last)
{
	struct python *python = container_of(feed, struct python, feed);
	struct python_programs *programs = &python->programs;
	struct bytes record;

	if (!programs->has_maps)
		return;
	ring_begin(&programs->ring);
	while (ring_next(&programs->ring, last, &record)) {
		const struct python_sample *sample = (const void *)record.data;

		if (sample->kind == PYTHON_PIECE)
			python_codes_add(&python->codes, (const void *)record.data);
		if (sample->kind != PYTHON_SAMPLE)
			continue;

		void *copy = batch_try_add(batch, feed, sample->time - 1, record.size);

		if (copy)
			memcpy(copy, record.data, record.size);
		else
			__atomic_add_fetch(&programs->state->lost, 1, __ATOMIC_RELAXED);
	}
}

static void decode(struct feed *feed, struct bytes record, struct raw_event *raw)
{
	struct python *python = container_of(feed, struct python, feed);
	const struct python_sample *sample = (const void *)record.data;
	struct buf *waiting = vec_slot(&python->waiting, sample->cpu);

	waiting->size = 0;
	buf_put(waiting, record.data, record.size);
	*raw = (struct raw_event){ .type = RAW_NONE };
}

struct bytes python_resolve(struct python *python, struct bytes items)
{
	return python && items.size ? python_codes_resolve(&python->codes, items) :
				      (struct bytes){ 0 };
}

void python_join_sample(struct python *python, unsigned cpu, struct raw_event *raw)
{
	if (!python || cpu >= python->waiting.count || !python->waiting.items[cpu].size)
		return;

	struct buf *waiting = &python->waiting.items[cpu];
	const struct python_sample *sample = (const void *)waiting->data;
	struct unwinder unwinder;

	/* The frames of a sample that was lost must not go to another. */
	if (raw->time < sample->time || raw->time > sample->latest ||
	    !unwinder_init(&unwinder, arch_native(), &raw->stack, 0) || unwinder.base != sample->sp)
		return;
	raw->stack.script =
		python_resolve(python, bytes_of(sample + 1, waiting->size - sizeof(*sample)));
	waiting->size = 0;
}

/* The steps of a capture. */

static struct python *python_of(struct capture *capture)
{
	return container_of(capture, struct python, capture);
}

static struct error *python_open(struct capture *capture, struct feeds *feeds)
{
	struct python *python = python_of(capture);

	if (!python->has_counters && !python->has_objects)
		return NULL;
	python->codes.seed = python->context->run->id;
	python->feed = (struct feed){
		.fd = python->programs.poll_fd, .drain = drain, .decode = decode, .quiet = true
	};
	vec_push(feeds, &python->feed);
	look_ahead(python, python->context->target);
	return NULL;
}

static void python_destroy(struct capture *capture)
{
	struct python *python = python_of(capture);

	if (python->programs.has_maps && python->programs.state->lost)
		warner_say(
			&python->context->warner,
			"%" PRIu64
			" samples lack their Python frames, since the recorder fell behind; try a lower -F",
			(uint64_t)python->programs.state->lost);
	python_programs_deinit(&python->programs);
	python_finder_deinit(&python->finder);
	python_codes_deinit(&python->codes);
	vec_for_each(waiting, &python->waiting)
		buf_deinit(waiting);
	vec_deinit(&python->waiting);
	free(python);
}

struct python *python_create(const struct capture_context *context)
{
	static const struct capture_ops ops = { .open = python_open, .destroy = python_destroy };
	struct python *python = mem_new(struct python);

	python->capture.ops = &ops;
	python->context = context;
	pthread_mutex_init(&python->lock, NULL);
	python_programs_init(&python->programs);
	python_codes_init(&python->codes, 0);
	return python;
}

struct capture *python_capture(struct python *python)
{
	return &python->capture;
}
