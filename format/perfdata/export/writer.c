#include "format/perfdata/export/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/payload/tracepoint/tracenames.h"
#include "format/perfdata/export/binaries.h"
#include "format/perfdata/export/ksyms.h"
#include "format/perfdata/export/switches.h"
#include "format/perfdata/spool.h"

/* perf holds two rounds in memory while it sorts. */
#define ROUND_SIZE (1 * MiB)

/* What a sample has left for its call chain and its tracepoint record. */
#define SAMPLE_ROOM (PERF_RECORD_MAX_SIZE - 128)

#define BINARIES_SHOWN 5

/* What a perf.data has no place for. */
enum omission {
	OMITTED_ARGUMENTS,
	OMITTED_FIELDS,
	OMITTED_PENDING,
	OMITTED_CUT,
	OMITTED_DEPTH,
	OMITTED_NOTE,
	OMITTED_LABEL,
	OMITTED_RUN,
	OMISSIONS,
};

static const char *const omission_names[OMISSIONS] = {
	[OMITTED_ARGUMENTS] = "arguments, results and durations of syscalls and SDT hits",
	[OMITTED_FIELDS] =
		"fields of tracepoint hits that are too large, or whose format it could not take",
	[OMITTED_PENDING] = "notices of blocked syscalls",
	[OMITTED_CUT] = "marks on truncated stacks",
	[OMITTED_DEPTH] = "outer frames of stacks that overflow a record",
	[OMITTED_NOTE] = "notes",
	[OMITTED_LABEL] = "labels",
	[OMITTED_RUN] = "headers of runs after the first",
};

struct perf_writer {
	struct perf_writer_options options;
	struct perf_emitter emitter;
	struct perf_catalog catalog;
	struct perf_spaces spaces;
	struct perf_binaries binaries;
	struct perf_ksyms ksyms;

	/*
	 * A pipe must give all tracepoint formats at once, before any hit, but a trace has each
	 * only with its first hit. Until all have come, only the catalog writes to the pipe.
	 */
	struct perf_emitter ahead;
	struct output held;
	size_t formats_due;

	/* What perf has been told: names by tid, and paths by cgroup. */
	struct intern texts;
	struct map comms, cgroups;

	/* Set while a run's waits are restated for perf sched. */
	const struct perf_catalog_event *sched_events[PERF_SCHED_TRACEPOINTS];
	struct map turn_ends;

	uint64_t segment;
	VEC(const struct perf_catalog_event *) by_schema;
	VEC(uint64_t) chain;
	uint64_t round_start;
	uint64_t omitted[OMISSIONS];
};

static bool can_rewrite_start(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && !lseek(fd, 0, SEEK_CUR) &&
	       !(fcntl(fd, F_GETFL) & O_APPEND);
}

struct perf_writer *perf_writer_create(const struct perf_writer_options *options)
{
	struct perf_writer *writer = mem_new(struct perf_writer);

	writer->options = *options;
	writer->emitter.out = &options->output->buf;
	writer->ahead.out = writer->emitter.out;
	writer->held = output_to(-1, "a temporary file");
	writer->spaces.emitter = &writer->emitter;
	writer->catalog.piped = !can_rewrite_start(options->output->fd);
	writer->catalog.emitter = writer->catalog.piped ? &writer->ahead : &writer->emitter;
	writer->binaries.catalog = &writer->catalog;
	writer->binaries.spaces = &writer->spaces;
	writer->binaries.folder = writer->catalog.piped ? NULL : options->folder;
	perf_catalog_begin(&writer->catalog);
	return writer;
}

void perf_writer_destroy(struct perf_writer *writer)
{
	fd_close(&writer->held.fd);
	buf_deinit(&writer->held.buf);
	perf_catalog_deinit(&writer->catalog);
	perf_spaces_deinit(&writer->spaces);
	perf_binaries_deinit(&writer->binaries);
	perf_ksyms_deinit(&writer->ksyms);
	intern_deinit(&writer->texts);
	map_deinit(&writer->comms);
	map_deinit(&writer->turn_ends);
	map_deinit(&writer->cgroups);
	vec_deinit(&writer->by_schema);
	vec_deinit(&writer->chain);
	free(writer);
}

static void end_round(struct perf_writer *writer)
{
	perf_emit_begin(&writer->emitter, TOOL_FINISHED_ROUND, 0);
	perf_emit_end(&writer->emitter);
	writer->round_start = writer->emitter.size;
}

void perf_writer_flush(struct perf_writer *writer)
{
	if (writer->emitter.size == writer->round_start || writer->emitter.sorted_whole)
		return;
	end_round(writer);
	end_round(writer);
}

static struct error *hold_for_formats(struct perf_writer *writer, const struct run *run)
{
	if (!writer->catalog.piped || writer->catalog.formats_told)
		return NULL;
	writer->formats_due = writer->catalog.tracepoints.count;
	vec_for_each(source, &run->sources)
		writer->formats_due += source->kind == SOURCE_TRACEPOINT;
	if (!writer->formats_due || writer->held.fd >= 0)
		return NULL;
	writer->emitter.out = &writer->held.buf;
	return spool_create(&writer->held.fd);
}

static struct error *release_held(struct perf_writer *writer)
{
	struct output *output = writer->options.output;
	AUTO_CLOSE int fd = writer->held.fd;
	struct error *error = output_finish(&writer->held);

	writer->held = output_to(-1, NULL);
	writer->emitter.out = &output->buf;
	TRY(error);
	perf_catalog_tell_formats(&writer->catalog);
	for (off_t offset = 0; output_drain(output);) {
		ssize_t count = pread(fd, buf_room(&output->buf, ROUND_SIZE), ROUND_SIZE, offset);

		if (count <= 0)
			return count ? error_errno(errno, "cannot read a temporary file") : NULL;
		output->buf.size += count;
		offset += count;
	}
	return NULL;
}

/*
 * A round promises that nothing older is to come, but a trace has a wait or a call only after its
 * end. So a file has rounds only between runs, unless it holds nothing but samples of the CPU.
 */
static void choose_order(struct perf_writer *writer, const struct run *run)
{
	bool was_sorted_whole = writer->emitter.sorted_whole, sorted_whole = false;

	vec_for_each(source, &run->sources)
		sorted_whole |= source->kind != SOURCE_SAMPLES || source->flags & SOURCE_OFF_CPU;
	sorted_whole &= !writer->catalog.piped;
	writer->emitter.sorted_whole = false;
	if (writer->catalog.run && (was_sorted_whole || sorted_whole))
		perf_writer_flush(writer);
	writer->emitter.sorted_whole = sorted_whole;
}

static void declare_sched_events(struct perf_writer *writer, const struct run *run)
{
	const struct source source = { .kind = SOURCE_TRACEPOINT, .flags = SOURCE_STACKS };

	map_clear(&writer->turn_ends);
	memset(writer->sched_events, 0, sizeof(writer->sched_events));
	if (!writer->emitter.sorted_whole || !perf_sched_is_wanted(run))
		return;
	for (size_t i = 0; i < PERF_SCHED_TRACEPOINTS; i++)
		writer->sched_events[i] =
			perf_catalog_event(&writer->catalog, &source, perf_sched_formats[i].name,
					   bytes_of_string(perf_sched_formats[i].format));
}

static struct error *begin_run(struct perf_writer *writer, const struct run *run)
{
	writer->omitted[OMITTED_RUN] += !!writer->catalog.run;
	writer->omitted[OMITTED_LABEL] += run->labels.count;
	writer->omitted[OMITTED_NOTE] += run->notes.count;
	choose_order(writer, run);
	perf_spaces_deinit(&writer->spaces);
	perf_catalog_add_run(&writer->catalog, run);
	/* The other kinds are described by their schemas, which come with their first event. */
	vec_for_each(source, &run->sources)
		if (source->kind == SOURCE_SAMPLES)
			perf_catalog_event(&writer->catalog, source, source->name,
					   bytes_of(NULL, 0));
	declare_sched_events(writer, run);
	writer->emitter.for_perf_sched =
		writer->sched_events[PERF_SCHED_SWITCH] || perf_sched_is_recorded(run);
	return hold_for_formats(writer, run);
}

static const struct perf_catalog_event *event_of(struct perf_writer *writer,
						 const struct event *event)
{
	const struct schema *schema = event->schema;
	const struct perf_catalog_event **known = vec_slot(&writer->by_schema, schema->handle.id);

	if (!*known)
		*known = perf_catalog_event(&writer->catalog, event_source(event), schema->name,
					    schema->detail);
	return *known;
}

/* Notes that @key goes by @text. False if perf knows that already. */
static bool is_news(struct perf_writer *writer, struct map *told, uint64_t key, const char *text)
{
	uint32_t id = map_get(told, key);

	if (id && !strcmp(intern_text(&writer->texts, id), text))
		return false;
	map_put(told, key, intern_string(&writer->texts, text));
	return true;
}

static void tell_comm(struct perf_writer *writer, const struct task *task, bool exec)
{
	if (!is_news(writer, &writer->comms, map_key(task->pid, task->tid), task->comm) && !exec)
		return;

	struct buf *out = perf_emit_begin(&writer->emitter, PERF_RECORD_COMM,
					  exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	perf_emit_task(&writer->emitter);
	perf_put_text(out, task->comm);
	perf_emit_end_with_trailer(&writer->emitter, 0);
}

static void tell_cgroup(struct perf_writer *writer, const struct cgroup *cgroup)
{
	if (!cgroup || !is_news(writer, &writer->cgroups, cgroup->inode, cgroup->path))
		return;

	struct buf *out = perf_emit_begin(&writer->emitter, PERF_RECORD_CGROUP, 0);

	buf_le(out, cgroup->inode, 8);
	perf_put_text(out, cgroup->path);
	perf_emit_end_timeless(&writer->emitter);
}

static void add_fork_or_exit(struct perf_writer *writer, const struct event *event)
{
	const struct task *task = event->task;
	bool forked = event->type == EVENT_FORK, inherits = !(event->flags & EVENT_SYNTHESIZED);
	struct buf *out =
		perf_emit_begin(&writer->emitter, forked ? PERF_RECORD_FORK : PERF_RECORD_EXIT,
				forked && !inherits ? PERF_RECORD_MISC_FORK_EXEC : 0);

	buf_le(out, map_key(event->parent.pid, task->pid), 8);
	buf_le(out, map_key(event->parent.tid, task->tid), 8);
	buf_le(out, event->time, 8);
	perf_emit_end_with_trailer(&writer->emitter, 0);
	map_remove(&writer->comms, map_key(task->pid, task->tid));
	if (task->pid == task->tid && forked)
		perf_spaces_begin(&writer->spaces, inherits ? event->parent.pid : -1);
	else if (task->pid == task->tid)
		perf_spaces_end(&writer->spaces);
}

static void add_mapping(struct perf_writer *writer, const struct event *event)
{
	const struct module *module = event->mmap.module;

	if (module->kind != MODULE_KERNEL && module->kind != MODULE_UNKNOWN)
		perf_spaces_map(&writer->spaces,
				&perf_binaries_find(&writer->binaries, module)->original,
				event->mmap.start, event->mmap.size, event->mmap.offset);
}

static void add_loss_or_throttle(struct perf_writer *writer, const struct event *event)
{
	uint64_t id = event->schema ? event_of(writer, event)->id : 0;
	bool lost = event->type == EVENT_LOST;
	struct buf *out = perf_emit_begin(&writer->emitter,
					  lost ? PERF_RECORD_LOST : PERF_RECORD_THROTTLE, 0);

	if (!lost)
		buf_le(out, event->time, 8);
	buf_le(out, id, 8);
	buf_le(out, lost ? event->lost.count : id, 8);
	perf_emit_end_with_trailer(&writer->emitter, id);
}

static uint64_t address_of(struct perf_writer *writer, const struct frame *frame)
{
	const struct symbol *symbol = frame->symbol;
	uint64_t offset = frame->offset;

	/* perf looks a return address up as it is: after a last call, in the next symbol. */
	if (frame->is_return && symbol && offset - symbol->start == symbol->size)
		offset--;
	if (frame_in_kernel(frame))
		perf_ksyms_tell(&writer->ksyms, &writer->emitter, frame, offset);
	else if (frame->module->kind != MODULE_UNKNOWN)
		return perf_binaries_address(&writer->binaries, frame, offset);
	return offset;
}

/* The first word marks the leaf's side of the kernel boundary, and the second is the leaf. */
static void make_chain(struct perf_writer *writer, const struct stack *stack, size_t most_words)
{
	uint64_t context = 0;

	writer->chain.count = 0;
	writer->omitted[OMITTED_CUT] += stack && stack->cut;
	stack_for_each(node, stack) {
		uint64_t side =
			frame_in_kernel(node->frame) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (writer->chain.count + 2 > most_words) {
			writer->omitted[OMITTED_DEPTH]++;
			return;
		}
		if (side != context)
			vec_push(&writer->chain, side);
		context = side;
		/* A stray address must not pass for a marker. */
		vec_push(&writer->chain, address_of(writer, node->frame));
		vec_last(&writer->chain) = MIN(vec_last(&writer->chain), PERF_CONTEXT_MAX - 1);
	}
}

static void add_sample(struct perf_writer *writer, const struct event *event,
		       const struct perf_catalog_event *declared)
{
	bool has_raw = declared->attr.sample_type & PERF_SAMPLE_RAW;
	struct bytes record = trace_data_split(event).record;
	struct bytes raw = has_raw ? record : bytes_of(NULL, 0);

	raw.size = MIN(raw.size, SAMPLE_ROOM - KiB);
	if (event->type == EVENT_TRACEPOINT)
		writer->omitted[OMITTED_FIELDS] += raw.size < record.size;
	else
		writer->omitted[OMITTED_ARGUMENTS] += event->type != EVENT_SAMPLE;
	tell_comm(writer, event->task, false);
	tell_cgroup(writer, event->cgroup);
	make_chain(writer, event->stack, (SAMPLE_ROOM - raw.size) / 8);

	struct buf *out = perf_emit_begin(&writer->emitter, PERF_RECORD_SAMPLE,
					  event->stack && frame_in_kernel(event->stack->frame) ?
						  PERF_RECORD_MISC_KERNEL :
						  PERF_RECORD_MISC_USER);

	buf_le(out, declared->id, 8);
	buf_le(out, writer->chain.count ? writer->chain.items[1] : 0, 8);
	perf_emit_task(&writer->emitter);
	buf_le(out, event->time, 8);
	buf_le(out, (uint32_t)event->cpu, 8);
	buf_le(out, event->period, 8);
	if (declared->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
		buf_le(out, writer->chain.count, 8);
		vec_for_each(word, &writer->chain)
			buf_le(out, *word, 8);
	}
	if (has_raw) {
		buf_le(out, raw.size + perf_padding(4 + raw.size), 4);
		buf_put(out, raw.data, raw.size);
		buf_repeat(out, 0, perf_padding(4 + raw.size));
	}
	buf_le(out, event->cgroup ? event->cgroup->inode : 0, 8);
	perf_emit_end(&writer->emitter);
}

/* Makes the records that follow be about @event. */
static void turn_to(struct perf_writer *writer, const struct event *event)
{
	struct perf_emitter *emitter = &writer->emitter;

	if (event->segment != writer->segment) {
		writer->segment = event->segment;
		writer->by_schema.count = 0;
		perf_binaries_begin_segment(&writer->binaries);
	}
	/* Left to sort, perf would move an older event ahead of the mappings that it needs. */
	if (event->time < emitter->time)
		perf_writer_flush(writer);
	else if (!emitter->sorted_whole && emitter->size - writer->round_start > ROUND_SIZE)
		end_round(writer);
	emitter->time = event->time;
	emitter->cpu = event->cpu;
	emitter->pid = event->task ? event->task->pid : -1;
	emitter->tid = event->task ? event->task->tid : -1;
	if (!event->schema)
		perf_catalog_ensure_event(&writer->catalog);
}

static void add_record(struct perf_writer *writer, const struct event *event)
{
	turn_to(writer, event);
	switch (event->type) {
	case EVENT_FORK:
	case EVENT_EXIT:
		add_fork_or_exit(writer, event);
		break;
	case EVENT_COMM:
		tell_comm(writer, event->task, event->flags & EVENT_EXEC);
		if (event->flags & EVENT_EXEC)
			perf_spaces_begin(&writer->spaces, -1);
		break;
	case EVENT_MMAP:
		add_mapping(writer, event);
		break;
	case EVENT_CGROUP:
		tell_cgroup(writer, event->cgroup);
		break;
	case EVENT_LOST:
	case EVENT_THROTTLE:
		add_loss_or_throttle(writer, event);
		break;
	case EVENT_PAUSE:
		break;
	default:
		add_sample(writer, event, event_of(writer, event));
	}
}

static void add_sched_hits(struct perf_writer *writer, const struct event *event)
{
	struct perf_sched_hit hits[PERF_SCHED_MAX_HITS];
	size_t count = perf_sched_restate(&writer->turn_ends, event, hits);

	for (size_t i = 0; i < count; i++) {
		turn_to(writer, &hits[i].event);
		add_sample(writer, &hits[i].event, writer->sched_events[hits[i].tracepoint]);
	}
}

struct error *perf_writer_add(struct perf_writer *writer, const struct event *event)
{
	if (event->type == EVENT_RUN_BEGIN)
		return begin_run(writer, event->run);
	if (writer->sched_events[PERF_SCHED_SWITCH])
		add_sched_hits(writer, event);
	if (event->type == EVENT_NOTE)
		writer->omitted[OMITTED_NOTE]++;
	else if (event->type == EVENT_SYSCALL_PENDING)
		writer->omitted[OMITTED_PENDING]++;
	else if (!event_is(event, KIND_MARKER | KIND_SWITCH))
		add_record(writer, event);
	if (writer->held.fd >= 0 && (writer->catalog.tracepoints.count >= writer->formats_due ||
				     !output_drain(&writer->held)))
		return release_held(writer);
	return NULL;
}

static void tell_unnamed(const struct perf_writer *writer)
{
	AUTO_BUF struct buf names = { 0 };
	size_t count = 0;

	vec_for_each(binary, &writer->binaries.all)
		if ((*binary)->unnamed && count++ < BINARIES_SHOWN)
			buf_printf(&names, "%s%s", names.size ? ", " : "", (*binary)->name);
	if (count > BINARIES_SHOWN)
		buf_printf(&names, " and %zu more", count - BINARIES_SHOWN);
	if (count)
		warner_say(&writer->options.warner,
			   "perf may find no names for %s; with -o FILE they are written beside it",
			   buf_string(&names));
}

static void tell_omissions(const struct perf_writer *writer)
{
	for (size_t i = 0; i < OMISSIONS; i++)
		if (writer->omitted[i])
			warner_say(&writer->options.warner,
				   "a perf.data cannot hold %s (%" PRIu64 " left out)",
				   omission_names[i], writer->omitted[i]);
}

static struct error *end_file(struct perf_writer *writer)
{
	struct output *output = writer->options.output;
	AUTO_BUF struct buf header = { 0 };
	size_t standins;

	perf_catalog_end_file(&writer->catalog, &header);
	if (!output_flush(output))
		return error_errno(output->errnum, "cannot write %s", output->name);
	if (pwrite(output->fd, header.data, header.size, 0) < 0)
		return error_errno(errno, "cannot write %s", output->name);
	TRY(perf_binaries_write(&writer->binaries, &standins));
	if (standins)
		warner_say(&writer->options.warner,
			   "perf will look in %s for the names of %zu module%s that it cannot open",
			   writer->binaries.folder, standins, plural(standins));
	return NULL;
}

struct error *perf_writer_finish(struct perf_writer *writer)
{
	perf_catalog_ensure_event(&writer->catalog);
	end_round(writer);
	if (writer->held.fd >= 0)
		TRY(release_held(writer));
	if (!writer->catalog.piped)
		TRY(end_file(writer));
	tell_unnamed(writer);
	tell_omissions(writer);
	return NULL;
}
