#include "record/syscall/transcode.h"

#include "format/payload/syscall/call.h"
#include "record/bpf/path.h"
#include "record/syscall/notes.h"

/* A root and the copies below it. Empty if there is none. */
struct tree {
	const struct copy *root, *end;
};

struct forest {
	struct tree input[CALL_ARGS], retry[CALL_ARGS], output[CALL_ARGS + 1];
};

static struct bytes copy_bytes(const struct copy *copy)
{
	return bytes_of(copy + 1, copy->size);
}

static const struct copy *copy_next(const struct copy *copy)
{
	return (const struct copy *)((const uint8_t *)(copy + 1) + copy->size);
}

static bool copy_is_sound(const struct copy *copy, size_t room)
{
	if (room < sizeof(*copy) || copy->size > room - sizeof(*copy))
		return false;
	if (copy->flags & PATH_NONE && copy->size <= sizeof(struct pathless))
		return false;
	/* Only an output can belong to the result. */
	return copy->depth || copy->slot < CALL_ARGS + !!(copy->flags & COPY_WRITTEN);
}

/* Stops at the first copy that makes no sense. */
static void forest_add(struct forest *forest, const struct call_record *record)
{
	const struct copy *copy = (const struct copy *)(record + 1);
	const uint8_t *end = (const uint8_t *)copy + record->size;
	struct tree *tree = NULL;

	for (; copy_is_sound(copy, end - (const uint8_t *)copy); copy = copy_next(copy)) {
		if (copy->flags & COPY_NOTE)
			continue;
		if (!copy->depth) {
			if (copy->flags & COPY_WRITTEN)
				tree = &forest->output[copy->slot];
			else if (forest->input[copy->slot].root)
				tree = &forest->retry[copy->slot];
			else
				tree = &forest->input[copy->slot];
			tree->root = copy;
		}
		if (tree)
			tree->end = copy_next(copy);
	}
}

/* Pieces. */

static void put_copy(struct transcoder *transcoder, const struct copy *copy, uint32_t slot)
{
	struct piece piece = {
		.depth = copy->depth,
		.state = copy->flags & COPY_UNREADABLE ? PIECE_UNREADABLE :
			 copy->flags & COPY_TRUNCATED  ? PIECE_TRUNCATED :
							 PIECE_WHOLE,
		.written = copy->flags & COPY_WRITTEN,
		.slot = slot,
		.bytes = copy_bytes(copy),
	};

	if (copy->flags & (PATH_NAMES | PATH_NONE)) {
		transcoder->path.size = 0;
		path_spell(&transcoder->path, piece.bytes, copy->flags);
		piece.bytes = buf_bytes(&transcoder->path);
		if (!piece.bytes.size)
			return;
	}
	piece_encode(&piece, &transcoder->data);
}

static void put_tree(struct transcoder *transcoder, struct tree tree)
{
	for (const struct copy *copy = tree.root; copy < tree.end; copy = copy_next(copy))
		put_copy(transcoder, copy, copy->slot);
}

static size_t tree_count(struct tree tree)
{
	size_t count = 0;

	for (const struct copy *copy = tree.root; copy < tree.end; copy = copy_next(copy))
		count++;
	return count;
}

/*
 * The argv that a script's interpreter got ends in the one that was passed, from its second item
 * on. Those of them that could not be read at entry are taken from there.
 */
static void put_mended_argv(struct transcoder *transcoder, struct tree passed, struct tree got)
{
	size_t count = tree_count(passed), index = 0;
	const struct copy *twin = got.root;

	if ((passed.root->flags | got.root->flags) || tree_count(got) < count) {
		put_tree(transcoder, passed);
		return;
	}
	for (size_t extra = tree_count(got) - count; extra; extra--)
		twin = copy_next(twin);
	for (const struct copy *copy = passed.root; copy < passed.end;
	     copy = copy_next(copy), twin = copy_next(twin), index++)
		put_copy(transcoder, index > 1 && copy->flags & COPY_UNREADABLE ? twin : copy,
			 copy->slot);
}

/* Whether the plan copies user memory for argument @arg at entry. */
static bool plan_reads(const struct plan *plan, uint32_t arg)
{
	for (const struct step *step = plan->step; step < plan->step + plan->entry_steps; step++)
		if (step->arg == arg && step->op != OP_PATH && step->op != OP_REMEMBER)
			return true;
	return false;
}

/* The first step that takes argument @arg by @op, or NULL. */
static const struct step *plan_step(const struct plan *plan, uint32_t arg, enum step_op op)
{
	for (const struct step *step = plan->step; step < plan->step + plan->steps; step++)
		if (step->arg == arg && step->op == op)
			return step;
	return NULL;
}

/*
 * The kernel ignores the bits of a set that are past their count. @tree is the last that was put.
 */
static void clear_spare_bits(struct transcoder *transcoder, const struct plan *plan,
			     const struct call_record *record, struct tree tree)
{
	const struct step *step = tree.root ? plan_step(plan, tree.root->slot, OP_MEMORY) : NULL;

	if (!step || step->source != SOURCE_ARG || step->shift != 3 || !tree.root->size)
		return;

	/* The bias rounds the count up to bytes. */
	uint32_t bits = record->args[step->source_arg] + step->bias - 7;

	if (bits % 8 && tree.root->size == howmany(bits, 8))
		transcoder->data.data[transcoder->data.size - 1] &= (1U << bits % 8) - 1;
}

static void put_input(struct transcoder *transcoder, const struct plan *plan,
		      const struct call_record *record, struct tree first, struct tree retry)
{
	bool retried = retry.root && !(retry.root->flags & COPY_UNREADABLE);
	struct tree best = retried ? retry : first;

	if (retried && record->flags & RECORD_OTHER_ARGV && retry.end != copy_next(retry.root) &&
	    !plan_step(plan, first.root->slot, OP_ENVIRONMENT)) {
		put_mended_argv(transcoder, first, retry);
		return;
	}
	put_tree(transcoder, best);
	clear_spare_bits(transcoder, plan, record, best);
}

/* Messages that sendmmsg did not get to are only in the input. */
static bool output_covers_input(const struct plan *plan, const struct forest *forest, uint32_t arg)
{
	const struct copy *input = forest->input[arg].root, *output = forest->output[arg].root;
	const struct step *step = plan_step(plan, arg, OP_MESSAGES);

	return output && (!input || !step || step->receives || output->size >= input->size);
}

static void put_notes(struct transcoder *transcoder, const struct call_record *record)
{
	const struct copy *copy = (const struct copy *)(record + 1);
	const uint8_t *end = (const uint8_t *)copy + record->size;

	for (; copy_is_sound(copy, end - (const uint8_t *)copy); copy = copy_next(copy))
		if (copy->flags & COPY_NOTE)
			note_transcode(copy, &transcoder->path, &transcoder->data);
}

static void put_pieces(struct transcoder *transcoder, const struct catalog_entry *entry,
		       const struct call_record *record, const struct call_record *part)
{
	const struct plan *plan = &transcoder->catalog->rules.plans[record->plan];
	bool part_lost = record->flags & RECORD_HAS_PART && !part;
	struct forest forest = { 0 };

	if (part)
		forest_add(&forest, part);
	forest_add(&forest, record);
	for (uint32_t arg = 0; arg < entry->count; arg++) {
		bool replaced =
			entry->replaced >> arg & 1 && output_covers_input(plan, &forest, arg);

		if (forest.input[arg].root && !replaced)
			put_input(transcoder, plan, record, forest.input[arg], forest.retry[arg]);
		else if (part_lost && !replaced && record->args[arg] && plan_reads(plan, arg))
			piece_encode(&(struct piece){ .state = PIECE_TRUNCATED, .slot = arg },
				     &transcoder->data);
		put_tree(transcoder, forest.output[arg]);
		clear_spare_bits(transcoder, plan, record, forest.output[arg]);
	}
	put_tree(transcoder, forest.output[CALL_RESULT]);
	if (part)
		put_notes(transcoder, part);
	put_notes(transcoder, record);
}

/* Calls. */

static void name_error(struct call *call, int errnum)
{
	/* These never reach a program, so the C library has no names for them. */
	static const char *const restarts[][2] = {
		{ "ERESTARTSYS", "Interrupted; restarted if the handler has SA_RESTART" },
		{ "ERESTARTNOINTR", "Interrupted; always restarted" },
		{ "ERESTARTNOHAND", "Interrupted; restarted if there is no handler" },
		{ "ENOIOCTLCMD", "No such ioctl command" },
		{ "ERESTART_RESTARTBLOCK", "Interrupted; resumed if there is no handler" },
	};
	size_t internal = errnum - 512;

	if (internal < ARRAY_SIZE(restarts)) {
		call->error_name = restarts[internal][0];
		call->error_text = restarts[internal][1];
	} else if (errnum == 524) {
		call->error_name = "ENOTSUPP";
		call->error_text = "Operation is not supported";
	} else {
		call->error_name = strerrorname_np(errnum);
		call->error_text = strerrordesc_np(errnum);
	}
	if (call->error_name && call->error_text)
		call->flags |= CALL_HAS_ERROR;
}

static void put_call(struct transcoder *transcoder, const struct catalog_entry *entry,
		     const struct call_record *record, int64_t ret)
{
	struct call call = {
		.flags = (record->flags & RECORD_DENIED ? CALL_DENIED : 0) |
			 (record->flags & RECORD_EARLY ? CALL_EARLY : 0),
		.count = entry->count,
	};
	uint8_t ignored = ignored_arguments_in(entry->ignored, record->args);

	if (result_is_error(ret))
		name_error(&call, -ret);
	for (uint32_t i = 0; i < entry->count; i++)
		call.args[i] = ignored >> i & 1 ? 0 : low_bits(record->args[i], entry->bits[i]);
	call_encode(&call, &transcoder->data);
}

static void replace_part(struct transcoder *transcoder, int32_t caller, void *part)
{
	free(map_get_pointer(&transcoder->parts, caller));
	if (part)
		map_put_pointer(&transcoder->parts, caller, part);
	else
		map_remove(&transcoder->parts, caller);
}

static const struct call_record *find_part(const struct transcoder *transcoder,
					   const struct call_record *record)
{
	const struct call_record *part =
		record->flags & RECORD_HAS_PART ?
			map_get_pointer(&transcoder->parts, record->caller) :
			NULL;

	return part && part->entered == record->entered ? part : NULL;
}

void transcode(struct transcoder *transcoder, struct bytes bytes, struct raw_event *raw)
{
	const struct call_record *record = (const struct call_record *)bytes.data;

	if (unlikely(record->plan >= KINDS || record->size > bytes.size - sizeof(*record))) {
		*raw = (struct raw_event){ .type = RAW_LOST,
					   .pid = -1,
					   .tid = -1,
					   .cpu = -1,
					   .time = raw->time,
					   .schema = catalog_schema(transcoder->catalog, KIND_ANY),
					   .lost = { .count = 1, .cause = LOSS_CAPTURE } };
		return;
	}
	if (record->header.kind == KIND_PART) {
		replace_part(transcoder, record->caller, mem_dup(bytes.data, bytes.size));
		raw->type = RAW_NONE;
		return;
	}

	const struct catalog_entry *entry = catalog_find(transcoder->catalog, record);
	const struct call_record *part = find_part(transcoder, record);
	bool pending = record->header.kind == KIND_PENDING;

	raw->event_type = pending ? EVENT_SYSCALL_PENDING : EVENT_SYSCALL;
	raw->flags = record->flags & RECORD_UNFINISHED ? EVENT_UNFINISHED : 0;
	raw->schema = &entry->schema;
	raw->time = record->entered;
	raw->cpu = record->header.cpu == NO_CPU ? -1 : record->header.cpu;
	raw->ret = pending || raw->flags ? 0 : record->ret;
	raw->duration = record->header.time - MIN(record->entered, record->header.time);

	transcoder->data.size = 0;
	put_call(transcoder, entry, record, raw->ret);
	if (record->size || record->flags & RECORD_HAS_PART)
		put_pieces(transcoder, entry, record, part);
	raw->data = buf_bytes(&transcoder->data);
	if (part && !pending && !record->header.interim)
		replace_part(transcoder, record->caller, NULL);
}

void transcoder_deinit(struct transcoder *transcoder)
{
	map_for_each(entry, &transcoder->parts)
		free(entry->pointer);
	map_deinit(&transcoder->parts);
	buf_deinit(&transcoder->data);
	buf_deinit(&transcoder->path);
}
