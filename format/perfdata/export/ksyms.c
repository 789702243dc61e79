#include "format/perfdata/export/ksyms.h"

/* The room for a name in perf's own struct. */
#define KSYM_NAME_MAX_SIZE 255

static void emit_ksymbol(struct perf_emitter *emitter, const struct perf_ksym *ksym, uint16_t flags,
			 const char *name)
{
	struct buf *out = perf_emit_begin(emitter, PERF_RECORD_KSYMBOL, 0);
	AUTO_FREE char *cut = mem_strndup(name, KSYM_NAME_MAX_SIZE);

	buf_le(out, ksym->start, 8);
	buf_le(out, ksym->last - ksym->start + 1, 4);
	buf_le(out, PERF_RECORD_KSYMBOL_TYPE_UNKNOWN, 2);
	buf_le(out, flags, 2);
	perf_put_text(out, cut);
	if (ksym->replaces || flags)
		perf_emit_end_with_trailer(emitter, 0);
	else
		perf_emit_end_timeless(emitter);
}

/*
 * perf report takes a file with no kernel map for one made under kptr_restrict, and says so. perf
 * may stretch this map to the size of its own kernel, and perf 7.2 crashes if that changes the
 * order of the maps. So it lies far below the addresses of any kernel.
 */
static void emit_empty_kernel_map(struct perf_emitter *emitter)
{
	const uint64_t unused_address = UINT64_C(0xf000000000000000);
	struct buf *out = perf_emit_begin(emitter, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

	buf_le(out, UINT32_MAX, 8); /* no process */
	buf_le(out, unused_address, 8);
	buf_le(out, 1, 8);
	buf_le(out, unused_address, 8);
	perf_put_text(out, PERF_KERNEL_NAME "_text");
	perf_emit_end_timeless(emitter);
}

/* The index of the first symbol that ends at or after @address. */
static size_t find(const struct perf_ksyms *ksyms, uint64_t address)
{
	return count_while(i, ksyms->told.count, ksyms->told.items[i].last < address);
}

/* Returns whether there was any. */
static bool replace_overlapping(struct perf_ksyms *ksyms, struct perf_emitter *emitter,
				struct perf_ksym ksym)
{
	size_t first = find(ksyms, ksym.start), end = first;

	vec_reserve(&ksyms->told, ksyms->told.count + 1);

	struct perf_ksym *told = ksyms->told.items;

	for (; end < ksyms->told.count && told[end].start <= ksym.last; end++)
		emit_ksymbol(emitter, &told[end], PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
			     intern_text(&ksyms->names, told[end].name));
	memmove(told + first + 1, told + end, (ksyms->told.count - end) * sizeof(*told));
	told[first] = ksym;
	ksyms->told.count += 1 - (end - first);
	return end > first;
}

void perf_ksyms_tell(struct perf_ksyms *ksyms, struct perf_emitter *emitter,
		     const struct frame *frame, uint64_t address)
{
	const struct symbol *symbol = frame->symbol;
	const char *name = frame_symbol_name(frame);
	size_t index = find(ksyms, address);

	if (index < ksyms->told.count && ksyms->told.items[index].start <= address &&
	    !strcmp(intern_text(&ksyms->names, ksyms->told.items[index].name), name))
		return;
	if (!ksyms->told.count)
		emit_empty_kernel_map(emitter);

	struct perf_ksym ksym = { .start = address,
				  .last = address,
				  .name = intern_string(&ksyms->names, name) };

	if (symbol && address - symbol->start < symbol->size && symbol->size <= UINT32_MAX) {
		ksym.start = symbol->start;
		ksym.last = add_saturating(symbol->start, symbol->size - 1);
	}
	ksym.replaces = replace_overlapping(ksyms, emitter, ksym);
	/*
	 * perf names the module after the first symbol at an address. Of three symbols there, it
	 * finds the second, which is at the root of its balanced tree.
	 */
	emit_ksymbol(emitter, &ksym, 0, module_name(frame->module));
	emit_ksymbol(emitter, &ksym, 0, name);
	emit_ksymbol(emitter, &ksym, 0, name);
}

void perf_ksyms_deinit(struct perf_ksyms *ksyms)
{
	vec_deinit(&ksyms->told);
	intern_deinit(&ksyms->names);
}
