/*
 * libdw's own searches need .debug_aranges, which clang leaves out, and walk a whole unit for each
 * address. So the units, and then the functions of each unit that is hit, are indexed here once.
 */
#include "format/symbols/debuginfo.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/base/cursor.h"
#include "format/base/io.h"
#include "format/symbols/demangle.h"
#include "format/symbols/elflimits.h"

#define NESTING_MAX_DEPTH 64
#define ORIGINS_MAX_COUNT 16
#define DWARF_MALFORMED "its DWARF is malformed, or of a kind that libdw cannot read"

struct span {
	uint64_t start, end;
	Dwarf_Die die;
};

struct spans {
	struct span *items;
	size_t count, capacity;
};

struct debuginfo {
	Dwarf *dwarf, *supplement;
	struct spans units;
	struct map functions; /* from the offset of a unit to its struct spans */
	struct buf scratch, parameters;
	char *path;    /* of the file; NULL if it is in memory */
	char *problem; /* the first; or NULL */
};

static void spans_add(struct spans *spans, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves code that it discarded at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			vec_push(spans, (struct span){ start, end, *die });
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->start, b->start) ?:
					     COMPARE((uintptr_t)b->die.addr, (uintptr_t)a->die.addr);
}

static Dwarf_Die *spans_find(const struct spans *spans, uint64_t address)
{
	const size_t before = count_while(i, spans->count, spans->items[i].start <= address);

	return before && address < spans->items[before - 1].end ? &spans->items[before - 1].die :
								  NULL;
}

bool debuginfo_is_in(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".debug_info", &header) ||
	       elf_file_section(file, ".zdebug_info", &header);
}

struct bytes debuginfo_supplement(const struct elf_file *file, const char **name)
{
	struct cursor in = cursor_over(elf_file_section_bytes(file, ".gnu_debugaltlink"));

	if (cursor_left(&in)) {
		*name = cursor_cstring(&in);
		return cursor_rest(&in);
	}
	/* DWARF 5's form: a version, whether this is the supplement, the name and a checksum. */
	in = cursor_over(elf_file_section_bytes(file, ".debug_sup"));
	cursor_take(&in, 3);
	*name = cursor_cstring(&in);
	return cursor_blob(&in);
}

/* libdw 0.188 checks where a string starts, but reads on past a section that lacks its last NUL. */
static bool strings_are_terminated(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		const char *name =
			gelf_getshdr(scn, &header) ? elf_file_section_name(file, &header) : "";
		bool strings = (strstr(name, "debug_str") && !strstr(name, "_offsets")) ||
			       strstr(name, "debug_line_str");
		const Elf_Data *data = strings ? elf_getdata(scn, NULL) : NULL;

		if (data && data->d_buf && data->d_size &&
		    ((const char *)data->d_buf)[data->d_size - 1])
			return false;
	}
	return true;
}

/* Left to itself, libdw would open the supplement at whatever path the file names. */
static Dwarf *begin(struct elf_file *file, bool locations)
{
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		const char *name =
			gelf_getshdr(scn, &header) ? elf_file_section_name(file, &header) : "";

		if (strstr(name, "debugaltlink") || (!locations && strstr(name, "debug_loc")) ||
		    strstr(name, "debug_mac"))
			elf_file_hide_section(scn);
	}

	file->refusal = elf_limits_check_dwarf(file);
	if (file->refusal)
		return NULL;

	if (!elf_file_decompress(file, "debug_")) {
		file->refusal = "its debug sections cannot be decompressed";
		return NULL;
	}

	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

	if (dwarf && strings_are_terminated(file))
		return dwarf;
	file->refusal = DWARF_MALFORMED;
	dwarf_end(dwarf);
	return NULL;
}

/*
 * Of @die, or of the entry that it is an instance or the definition of. dwarf_attr_integrate()
 * would do, but libdw 0.188 follows DWARF 5's reference to a supplement within the wrong file.
 */
static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin = *die;

	for (int i = 0; i < ORIGINS_MAX_COUNT; i++) {
		if (dwarf_attr(&origin, name, &attribute))
			return dwarf_formstring(&attribute);
		if (!dwarf_attr(&origin, DW_AT_abstract_origin, &attribute) &&
		    !dwarf_attr(&origin, DW_AT_specification, &attribute))
			break;
		if (attribute.form == DW_FORM_ref_sup4)
			attribute.form = DW_FORM_GNU_ref_alt;
		if (!dwarf_formref_die(&attribute, &origin))
			break;
	}
	return NULL;
}

/* Takes over @problem. */
static void note_problem(struct debuginfo *info, char *problem)
{
	if (info->problem)
		free(problem);
	else
		info->problem = problem;
}

/* Frees @path. Whether libdw may open it: there is nothing, or an ELF file within the limits. */
static bool is_harmless(char *path)
{
	AUTO_FREE char *owned = path;
	AUTO_ELF struct elf_file *file = elf_file_open(AT_FDCWD, path);

	return file ? !file->refusal && !elf_limits_check_dwarf(file) : access(path, F_OK) != 0;
}

/* libdw looks for a .dwo beside the binary and in the unit's directory, and then for a .dwp. */
static bool may_open_split(const struct debuginfo *info, const char *directory, const char *name)
{
	const char *path = info->path ? info->path : "";
	const int length = (int)(path_base(path) - path);

	if (*path && !is_harmless(mem_printf("%s.dwp", path)))
		return false;
	if (*name == '/')
		return is_harmless(mem_strdup(name));
	return is_harmless(mem_printf("%.*s%s", length, path, name)) &&
	       is_harmless(mem_printf("%.*s%s/%s", *directory == '/' ? 0 : length, path, directory,
				      name));
}

/* The entry that @unit's functions are under: its own, or that of its split unit. */
static Dwarf_Die unit_content(struct debuginfo *info, Dwarf_Die *unit)
{
	const char *name = string_of(unit, DW_AT_dwo_name);
	const char *directory = string_of(unit, DW_AT_comp_dir);
	Dwarf_Die split = { 0 };

	if (!name)
		name = string_of(unit, DW_AT_GNU_dwo_name);
	if (!name)
		return *unit;
	if (may_open_split(info, directory ? directory : "", name))
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	if (split.addr)
		return split;
	note_problem(info,
		     mem_printf("its split DWARF, %s, is missing, of another build or unreadable",
				name));
	return *unit;
}

static struct debuginfo *create(struct elf_file *file, struct elf_file *supplement, bool locations)
{
	Dwarf *dwarf = begin(file, locations);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	int result;

	if (!dwarf)
		return NULL;

	struct debuginfo *info = mem_new(struct debuginfo);

	info->dwarf = dwarf;
	info->path = elf_file_path(file);
	info->supplement = supplement ? begin(supplement, false) : NULL;
	if (info->supplement)
		dwarf_setalt(dwarf, info->supplement);
	else if (supplement)
		note_problem(info, mem_strdup("its dwz file cannot be read"));
	while (!(result = dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))) {
		if (die.addr && dwarf_tag(&die) != DW_TAG_invalid)
			spans_add(&info->units, &die);
		else
			note_problem(info, mem_strdup(DWARF_MALFORMED));
	}
	if (result < 0)
		note_problem(info, mem_strdup(DWARF_MALFORMED));
	vec_sort(&info->units, compare_spans);
	/* Split files tend to be missing all together, so one shows it early. */
	if (info->units.count)
		unit_content(info, &info->units.items->die);
	return info;
}

struct debuginfo *debuginfo_create(struct elf_file *file, struct elf_file *supplement)
{
	return create(file, supplement, false);
}

struct debuginfo *debuginfo_create_with_locations(struct elf_file *file,
						  struct elf_file *supplement)
{
	return create(file, supplement, true);
}

const char *debuginfo_problem(const struct debuginfo *info)
{
	return info->problem;
}

void debuginfo_destroy(struct debuginfo *info)
{
	if (!info)
		return;
	map_for_each(entry, &info->functions) {
		vec_deinit((struct spans *)entry->pointer);
		free(entry->pointer);
	}
	map_deinit(&info->functions);
	vec_deinit(&info->units);
	buf_deinit(&info->scratch);
	buf_deinit(&info->parameters);
	free(info->path);
	free(info->problem);
	dwarf_end(info->dwarf);
	dwarf_end(info->supplement);
	free(info);
}

/* Functions can be defined within namespaces, classes and each other. @seen is the
 * last entry so far: false sibling links could otherwise lead through the same ones for ever. */
static void index_functions(struct spans *functions, Dwarf_Die *parent, unsigned depth,
			    Dwarf_Off *seen)
{
	Dwarf_Die die;

	if (depth == NESTING_MAX_DEPTH || dwarf_child(parent, &die))
		return;
	do {
		const int tag = dwarf_tag(&die);

		if (dwarf_dieoffset(&die) <= *seen)
			return;
		*seen = dwarf_dieoffset(&die);
		if (tag == DW_TAG_subprogram)
			spans_add(functions, &die);
		if (tag != DW_TAG_inlined_subroutine)
			index_functions(functions, &die, depth + 1, seen);
	} while (!dwarf_siblingof(&die, &die));
}

static Dwarf_Die *find_function(struct debuginfo *info, Dwarf_Die *unit, uint64_t address)
{
	struct spans *functions = map_get_pointer(&info->functions, dwarf_dieoffset(unit));

	if (!functions) {
		Dwarf_Die content = unit_content(info, unit);

		functions = mem_new(struct spans);
		index_functions(functions, &content, 0, &(Dwarf_Off){ 0 });
		vec_sort(functions, compare_spans);
		map_put_pointer(&info->functions, dwarf_dieoffset(unit), functions);
	}
	return spans_find(functions, address);
}

bool debuginfo_function(struct debuginfo *info, uint64_t address, Dwarf_Die *function)
{
	Dwarf_Die *unit = spans_find(&info->units, address);
	Dwarf_Die *found = unit ? find_function(info, unit, address) : NULL;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; found && (at = dwarf_ranges(found, at, &base, &start, &end)) > 0;) {
		if (start == address) {
			*function = *found;
			return true;
		}
	}
	return false;
}

bool debuginfo_next_unit(struct debuginfo *info, Dwarf_CU **cursor, Dwarf_Die *unit)
{
	while (!dwarf_get_units(info->dwarf, *cursor, cursor, NULL, NULL, unit, NULL)) {
		if (unit->addr) {
			*unit = unit_content(info, unit);
			return true;
		}
	}
	return false;
}

/* Moves @scope to its block or inlined call that holds @address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	if (dwarf_child(scope, scope))
		return false;
	do {
		const int tag = dwarf_tag(scope);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    dwarf_haspc(scope, address) > 0)
			return true;
	} while (!dwarf_siblingof(scope, scope));
	return false;
}

static const char *keep(struct intern *store, const char *text)
{
	return text && *text ? intern_text(store, intern_string(store, text)) : NULL;
}

static void name_function(struct debuginfo *info, Dwarf_Die *die, struct source_step *step,
			  struct intern *store)
{
	const char *linkage =
		string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);
	const char *name = linkage && (starts_with(linkage, "_Z") || starts_with(linkage, "_R")) ?
				   linkage :
				   string_of(die, DW_AT_name);

	info->scratch.size = info->parameters.size = 0;
	demangle_function(&info->scratch, &info->parameters, name ? name : "");
	step->function = keep(store, buf_string(&info->scratch));
	step->qualifier = keep(store, buf_string(&info->parameters));
}

/* libdw leaves a path relative to the directory of the compilation, unless it lies right there. */
static const char *keep_path(Dwarf_Die *unit, const char *path, struct intern *store)
{
	const char *directory = string_of(unit, DW_AT_comp_dir);

	if (!path || *path == '/' || !directory || starts_with(path, directory))
		return keep(store, path);

	AUTO_FREE char *whole = mem_printf("%s/%s", directory, path);

	return keep(store, whole);
}

/* Where the inlined @call was made. */
static void find_call(Dwarf_Die *unit, Dwarf_Die *call, struct source_step *step,
		      struct intern *store)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return;
	step->file = keep_path(unit, dwarf_filesrc(files, file, NULL, NULL), store);
	step->line = line;
}

struct source_trail *debuginfo_find(struct debuginfo *info, uint64_t address, struct intern *store)
{
	struct source_step steps[INLINE_MAX_DEPTH] = { 0 }, *step = &steps[INLINE_MAX_DEPTH - 1];
	Dwarf_Die *unit = spans_find(&info->units, address);

	if (!unit)
		return NULL;

	Dwarf_Die *function = find_function(info, unit, address);
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (function) {
		name_function(info, function, step, store);
		for (Dwarf_Die scope = *function; step > steps && descend(&scope, address);) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			find_call(unit, &scope, step--, store);
			name_function(info, &scope, step, store);
		}
	}
	if (!dwarf_lineno(line, &number)) {
		step->file = keep_path(unit, dwarf_linesrc(line, NULL, NULL), store);
		step->line = number;
	} else if (dwarf_hasattr(unit, DW_AT_stmt_list) &&
		   dwarf_getsrcfiles(unit, &(Dwarf_Files *){ NULL }, NULL)) {
		note_problem(info, mem_strdup(DWARF_MALFORMED));
	}

	const size_t count = steps + INLINE_MAX_DEPTH - step;
	struct source_trail *trail =
		arena_alloc(&store->arena, sizeof(*trail) + count * sizeof(*step));

	trail->count = count;
	memcpy(trail->steps, step, count * sizeof(*step));
	return trail;
}
