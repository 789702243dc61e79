#include "record/python/build.h"

#include <stdio.h>

#define RUNTIME_SECTION ".PyRuntime"

#define OLDEST_MINOR 11
#define DEBUG_OFFSETS_MINOR 13

/* From CPython's internal headers, for 64-bit builds with the GIL. */
static const struct python_layout layouts[] = {
	[11 - OLDEST_MINOR] = {
		.runtime_interpreters = 40, .interpreter_threads = 16,
		.thread_id = 152, .thread_frame = 56,
		.has_cframes = true, .cframe_current = 8, .cframe_previous = 16,
		.frame_code = 32, .frame_previous = 48, .frame_owner = 69, .frame_is_entry = 68,
		.code_first_line = 72, .code_first_traceable = 168, .code_instructions = 184,
		.ascii_text = 48, .unicode_text = 72,
	},
	[12 - OLDEST_MINOR] = {
		.runtime_interpreters = 40, .interpreter_threads = 72,
		.thread_id = 136, .thread_frame = 56,
		.has_cframes = true, .cframe_current = 0, .cframe_previous = 8,
		.frame_code = 0, .frame_previous = 8, .frame_owner = 70,
		.code_first_line = 68, .code_first_traceable = 176, .code_instructions = 192,
		.ascii_text = 40, .unicode_text = 56,
	},
	[13 - OLDEST_MINOR] = {
		.thread_id = 152, .thread_frame = 72,
		.frame_code = 0, .frame_previous = 8, .frame_owner = 70,
		.code_first_line = 68, .code_first_traceable = 184, .code_instructions = 200,
		.ascii_text = 40, .unicode_text = 56,
	},
	[14 - OLDEST_MINOR] = {
		.thread_id = 152, .thread_frame = 72,
		.frame_code = 0, .frame_previous = 8, .frame_owner = 74,
		.code_first_line = 68, .code_first_traceable = 192, .code_instructions = 208,
		.ascii_text = 40, .unicode_text = 56,
	},
};

/*
 * The start of _PyRuntime in 3.13 and 3.14. It gives the offsets that lie deep in large structs,
 * where a patch release can move them.
 */
struct debug_offsets {
	char cookie[8];
	uint64_t version, free_threaded;
	struct {
		uint64_t size, finalizing, interpreters;
	} runtime;
	struct {
		uint64_t size, id, next, threads;
	} interpreter;
};

/* Among the symbols that @file defines in its tables of @type. */
static bool find_symbol_in(const struct elf_file *file, uint32_t type, const char *name,
			   GElf_Sym *symbol)
{
	GElf_Shdr header;

	for (size_t i = 1; i < elf_file_section_count(file); i++) {
		Elf_Scn *section = elf_getscn(file->elf, i);

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;

		Elf_Data *table = elf_getdata(section, NULL);

		for (int index = 0; table && gelf_getsym(table, index, symbol); index++)
			if (symbol->st_shndx != SHN_UNDEF &&
			    !strcmp(elf_strptr(file->elf, header.sh_link, symbol->st_name) ?: "",
				    name))
				return true;
	}
	return false;
}

static bool find_symbol(const struct elf_file *file, const char *name, GElf_Sym *symbol)
{
	return find_symbol_in(file, SHT_DYNSYM, name, symbol) ||
	       find_symbol_in(file, SHT_SYMTAB, name, symbol);
}

/* PY_VERSION_HEX, or 0 before 3.11. */
static uint32_t read_version(const struct elf_file *file)
{
	uint32_t version = 0;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (find_symbol(file, "Py_Version", &symbol) &&
	    gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &header))
		elf_file_read(file, header.sh_offset + symbol.st_value - header.sh_addr,
			      (uint8_t *)&version, sizeof(version));
	return version;
}

bool python_build_has_runtime(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, RUNTIME_SECTION, &header);
}

/* Returns what sets the build apart from those that kt can read, or NULL once it is described. */
static const char *describe(const struct elf_file *file, uint32_t version,
			    struct python_interpreter *interpreter)
{
	const unsigned minor = version >> 16 & 0xff;
	struct debug_offsets offsets = { 0 };
	GElf_Shdr runtime;

	if (version >> 24 != 3 || minor - OLDEST_MINOR >= ARRAY_SIZE(layouts) ||
	    !elf_file_section(file, RUNTIME_SECTION, &runtime))
		return "";
	if (gelf_getclass(file->elf) != ELFCLASS64)
		return " for 32 bits";
	/* Structs still change before the first release candidate. */
	if ((version & 0xf0) < 0xc0)
		return " in alpha or beta";
	interpreter->layout = layouts[minor - OLDEST_MINOR];
	if (minor >= DEBUG_OFFSETS_MINOR) {
		elf_file_read(file, runtime.sh_offset, (uint8_t *)&offsets, sizeof(offsets));
		if (offsets.free_threaded)
			return " with free threading";
		interpreter->layout.runtime_interpreters = offsets.runtime.interpreters;
		interpreter->layout.interpreter_next = offsets.interpreter.next;
		interpreter->layout.interpreter_threads = offsets.interpreter.threads;
	}
	interpreter->runtime = runtime.sh_addr;
	return NULL;
}

bool python_build_read(const struct elf_file *file, struct python_build *build)
{
	GElf_Sym symbol;

	*build = (struct python_build){ .version = "a Python older than 3.11" };
	if (!find_symbol(file, "Py_GetVersion", &symbol))
		return false;

	const uint32_t version = read_version(file);
	const char *oddity = describe(file, version, &build->interpreter);

	if (version)
		snprintf(build->version, sizeof(build->version), "Python %u.%u%s", version >> 24,
			 version >> 16 & 0xff, oddity ? oddity : "");
	return true;
}
