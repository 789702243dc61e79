/* The instructions of an annotation. */
#include "report/annotate/rows.h"

#include <elf.h>
#include <inttypes.h>

#include "report/annotate/decode.h"

/* A small trace can hold any number of large functions of one name, under any number of events. */
#define DECODED_MAX 1000000

struct disassembly {
	struct annotation *annotation;
	struct annotator *annotator;
	const struct hit_function *function;
	struct function_code code;
	struct decoder *decoder;
	struct buf text;
};

/* An offset within the hit's instruction: a return address lies just after its call. */
static uint64_t offset_within(const struct frame *frame)
{
	return frame->offset - (frame->is_return && frame->offset != frame_function(frame)->start);
}

static int compare_hits(const void *left, const void *right)
{
	const struct frame *a = &((const struct placed_hit *)left)->hit->frame;
	const struct frame *b = &((const struct placed_hit *)right)->hit->frame;

	if (offset_within(a) != offset_within(b))
		return COMPARE(offset_within(a), offset_within(b));
	return COMPARE(a->is_return, b->is_return);
}

static struct frame frame_at(const struct hit_function *function, uint64_t offset)
{
	struct frame frame = { .module = &function->module, .offset = offset };

	frame_set_function(&frame, &function->symbol);
	return frame;
}

/* The trace's copy, or else that in a binary of the recorded build. */
static struct function_code find_code(struct annotator *annotator,
				      const struct hit_function *function)
{
	struct function_code code = function->code;

	if (!code.bytes.size) {
		const struct frame entry = frame_at(function, function->symbol.start);
		const struct source_trail *trail = source_finder_find(annotator->finder, &entry);

		return trail ? trail->code : code;
	}
	if (!code.machine) {
		code.address = function->symbol.start;
		if (!strcmp(function->run->arch, "x86_64"))
			code.machine = EM_X86_64;
		if (!strcmp(function->run->arch, "aarch64"))
			code.machine = EM_AARCH64;
	}
	return code;
}

static struct decoder *create_decoder(uint16_t machine)
{
	if (machine == EM_X86_64 || machine == EM_386)
		return decoder_x86(machine == EM_X86_64);
	return machine == EM_AARCH64 ? decoder_aarch64() : NULL;
}

/* Without the binary, only the functions that the trace itself has can be named. */
static bool name_from_trace(const struct disassembly *disassembly, uint64_t target,
			    struct buf *name)
{
	const struct module *module = &disassembly->function->module;
	const uint64_t offset =
		target - disassembly->code.address + disassembly->function->symbol.start;
	const struct hit_function *other =
		hits_named_at(disassembly->annotator->hits, module, offset);

	if (other)
		buf_puts(name, other->symbol.name);
	return other;
}

static void print_target(struct disassembly *disassembly, uint64_t target)
{
	const bool is_inside = target - disassembly->code.address < disassembly->code.bytes.size;
	AUTO_BUF struct buf name = { 0 };

	buf_hex(&disassembly->text, target);
	if (is_inside && target != disassembly->code.address)
		return;
	if (source_finder_name(disassembly->annotator->finder, &disassembly->function->module,
			       target, &name) ||
	    name_from_trace(disassembly, target, &name))
		buf_printf(&disassembly->text, " <%s>", buf_string(&name));
}

/* The instruction @at bytes into the function, which is at most @room bytes long. */
static struct instruction_row decode_row(struct disassembly *disassembly, uint64_t at,
					 uint64_t room)
{
	const struct function_code *code = &disassembly->code;
	struct instruction_row row = { .offset = disassembly->function->symbol.start + at,
				       .address = code->address + at,
				       .bytes = bytes_of(code->bytes.data + at, room) };

	disassembly->text.size = 0;

	const struct decoded decoded = disassembly->decoder->decode(
		disassembly->decoder, row.bytes, row.address, &disassembly->text);

	if (decoded.has_target)
		print_target(disassembly, decoded.target);
	row.bytes.size = decoded.size;
	row.text = arena_strdup(&disassembly->annotation->arena, buf_string(&disassembly->text));
	return row;
}

static void add_hit(struct instruction_row *row, const struct placed_hit *placed)
{
	cost_add(&row->cost, placed->hit->cost);
	if (!row->step_count) {
		row->steps = placed->steps;
		row->step_count = placed->step_count;
	}
}

/* Where there are no samples, only debug information knows the line. */
static void look_up_line(const struct disassembly *disassembly, struct instruction_row *row)
{
	/* An empty trail keeps the finder from warning of a binary that the trace stands in for. */
	static const struct source_trail stored;
	struct frame frame = frame_at(disassembly->function, row->offset);

	frame.trail = &stored;

	const struct source_trail *trail =
		source_finder_find(disassembly->annotator->finder, &frame);

	if (trail && trail->count) {
		row->steps = trail->steps;
		row->step_count = annotation_steps(disassembly->annotation, trail);
	}
}

/*
 * Decodes from the start, and returns the first hit that lies past the code. An instruction is
 * known to start at each hit, so data within the code leads it astray only as far as the next one.
 */
static const struct placed_hit *sweep(struct disassembly *disassembly,
				      const struct placed_hit *next, const struct placed_hit *end)
{
	struct annotation *annotation = disassembly->annotation;
	const uint64_t start = disassembly->function->symbol.start;
	const uint64_t size = disassembly->code.bytes.size;
	const struct placed_hit *ahead = next;

	for (uint64_t at = 0; at < size;) {
		while (ahead < end && ahead->hit->frame.offset - start <= at)
			ahead++;

		const uint64_t stop =
			ahead < end ? MIN(ahead->hit->frame.offset - start, size) : size;
		struct instruction_row row = decode_row(disassembly, at, stop - at);

		at += row.bytes.size;
		disassembly->annotator->decoded++;
		for (; next < end && offset_within(&next->hit->frame) - start < at; next++)
			add_hit(&row, next);
		if (!row.cost.total.samples)
			look_up_line(disassembly, &row);
		if (row.step_count || !annotation->is_inlined)
			vec_push(&annotation->instructions, row);
	}
	return next;
}

static void explain_missing_code(struct annotation *annotation, const struct function_code *code)
{
	const struct hit_function *function = annotation->function;
	AUTO_BUF struct buf id = { 0 };

	buf_hex_bytes(&id, function->module.build_id);
	if (code->bytes.size)
		annotation_warn(annotation, "no instructions: kt decodes only x86 and aarch64");
	else if (function->module.kind != MODULE_FILE)
		annotation_warn(annotation, "no instructions: the code of %s is in no file",
				function->module.path);
	else if (function->symbol.size > CODE_MAX_SIZE)
		annotation_warn(annotation, "no instructions: the function is larger than 1 MiB");
	else if (!id.size)
		annotation_warn(annotation, "no instructions: the trace has no build-id for %s",
				function->module.path);
	else
		annotation_warn(
			annotation,
			"no instructions: the trace does not hold them, and %s with build-id %s is not at hand; give --symfs, or record with --source",
			function->module.path, buf_string(&id));
}

void annotation_add_instructions(struct annotation *annotation, struct annotator *annotator,
				 struct placed_hits *hits)
{
	struct disassembly disassembly = { .annotation = annotation,
					   .annotator = annotator,
					   .function = annotation->function,
					   .code = find_code(annotator, annotation->function) };

	vec_sort(hits, compare_hits);

	const struct placed_hit *next = hits->items, *end = next + hits->count;

	if (disassembly.code.bytes.size && annotator->decoded < DECODED_MAX)
		disassembly.decoder = create_decoder(disassembly.code.machine);
	annotation->has_code = disassembly.decoder;
	if (disassembly.decoder) {
		next = sweep(&disassembly, next, end);
		disassembly.decoder->destroy(disassembly.decoder);
	} else if (disassembly.code.bytes.size && annotator->decoded >= DECODED_MAX) {
		annotation_warn(
			annotation,
			"no instructions: kt stops after a million; choose with SYM@MODULE or --event");
	} else {
		explain_missing_code(annotation, &disassembly.code);
	}
	for (; next < end; next++) {
		const uint64_t offset = next->hit->frame.offset;

		vec_push(&annotation->instructions,
			 (struct instruction_row){ .offset = offset, .address = offset });
		add_hit(&vec_last(&annotation->instructions), next);
	}
	buf_deinit(&disassembly.text);
}
