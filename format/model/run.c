#include "format/model/run.h"

#include <sys/random.h>
#include <unistd.h>

#include "format/base/io.h"

struct run *run_create(void)
{
	struct run *run = mem_new(struct run);

	if (getrandom(&run->id, sizeof(run->id), GRND_NONBLOCK) != sizeof(run->id))
		run->id = clock_now() ^ (uint64_t)getpid() << 42;
	run->writer = run->host = run->kernel = run->arch = run->cpu_model = "";
	run->input_name = "";
	run->totals.exit_status = -1;
	return run;
}

static void copy_strings(struct strings *to, const struct strings *from)
{
	vec_for_each(string, from)
		strings_add(to, *string);
}

struct run *run_clone(const struct run *run)
{
	struct run *copy = run_create();

	copy->id = run->id;
	copy->flags = run->flags;
	copy->cpus = run->cpus;
	copy->start_time = run->start_time;
	copy->wall_time = run->wall_time;
	copy->pairing = run->pairing;
	copy->part = run->part;
	copy->writer = arena_strdup(&copy->arena, run->writer);
	copy->host = arena_strdup(&copy->arena, run->host);
	copy->kernel = arena_strdup(&copy->arena, run->kernel);
	copy->arch = arena_strdup(&copy->arena, run->arch);
	copy->cpu_model = arena_strdup(&copy->arena, run->cpu_model);
	copy_strings(&copy->command, &run->command);
	copy_strings(&copy->labels, &run->labels);
	copy_strings(&copy->notes, &run->notes);
	vec_for_each(source, &run->sources)
		run_add_source(copy, *source);
	return copy;
}

void run_destroy(struct run *run)
{
	if (!run)
		return;
	strings_deinit(&run->command);
	strings_deinit(&run->labels);
	strings_deinit(&run->notes);
	vec_deinit(&run->sources);
	vec_deinit(&run->pauses);
	arena_deinit(&run->arena);
	free(run);
}

uint32_t run_add_source(struct run *run, struct source source)
{
	source.name = arena_strdup(&run->arena, source.name);
	vec_push(&run->sources, source);
	return run->sources.count - 1;
}

const char *run_dump_note(const struct run *run)
{
	vec_for_each(note, &run->notes)
		if (starts_with(*note, NOTE_DUMP))
			return *note;
	return NULL;
}

const struct run_counter *run_find_counter(const struct run *run, const char *name)
{
	for (size_t i = 0; i < run->totals.counter_count; i++)
		if (!strcmp(run->totals.counters[i].name, name))
			return &run->totals.counters[i];
	return NULL;
}

const char *pair_mode_name(enum pair_mode mode)
{
	return mode == PAIR_TOGETHER ? "together" : "turns";
}

uint64_t run_paused_time(const struct run *run, struct time_range range)
{
	uint64_t paused = time_ranges_cover(&run->pauses, range);

	if (run->ends_paused)
		paused +=
			range.last - MIN(range.last, MAX(range.first, vec_last(&run->pauses).last));
	return paused;
}

uint64_t run_active_time(const struct run *run, struct time_range range)
{
	return range.last - MIN(range.first, range.last) - run_paused_time(run, range);
}
