#include "format/symbols/cfilimits.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "format/base/cursor.h"
#include "format/base/map.h"
#include "format/symbols/elflimits.h"

#define REGISTER_MAX 255
#define REMEMBERED_MAX_COUNT 1024
#define LEB128_MAX_SIZE 10

#define CFA_AARCH64_NEGATE_RA_STATE_WITH_PC 0x2c

#define MALFORMED "its unwind table is malformed"

struct table {
	const unsigned char *ident; /* the file's e_ident */
	Elf_Data data;
	bool is_eh_frame;
	struct map cies;  /* from an offset to CIE_SEEN, CIE_SIZED, and an address's form */
	uint64_t budget;  /* bytes still to be read: entries can overlap */
	uint64_t address; /* of the table, as linked */
	struct extents *functions; /* may be NULL */
};

enum {
	CIE_ADDRESS_SIZE = 0xff,
	CIE_SIZED = 1 << 8, /* its FDEs give the size of their augmentation */
	CIE_SEEN = 1 << 9,
	CIE_ENCODING_SHIFT = 16,
};

/* Operands: r a register, n a LEB128, b a block, a an address, and a digit that many bytes. */
static const char *const operands[] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[CFA_AARCH64_NEGATE_RA_STATE_WITH_PC] = "",
	[DW_CFA_GNU_window_save] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

static void skip_leb128(struct cursor *in)
{
	for (int i = 0; i < LEB128_MAX_SIZE; i++)
		if (cursor_u8(in) < 0x80)
			return;
	cursor_fail(in, MALFORMED);
}

/* Returns false if the operand is a register, and too high a one. */
static bool skip_operand(struct cursor *in, char kind, size_t address_size)
{
	if (kind == 'r')
		return cursor_varint(in) <= REGISTER_MAX;
	if (kind == 'n')
		skip_leb128(in);
	else if (kind == 'b')
		cursor_blob(in);
	else
		cursor_take(in, kind == 'a' ? address_size : (size_t)(kind - '0'));
	return true;
}

static const char *check_program(struct cursor *in, size_t address_size)
{
	for (size_t remembered = 0; cursor_left(in);) {
		const uint8_t opcode = cursor_u8(in);

		if (opcode >= DW_CFA_advance_loc) {
			if ((opcode & DW_CFA_restore) == DW_CFA_offset)
				skip_leb128(in);
			continue;
		}
		/* libdw gives up here too. */
		if (opcode >= ARRAY_SIZE(operands) || !operands[opcode])
			return NULL;
		for (const char *kind = operands[opcode]; *kind; kind++)
			if (!skip_operand(in, *kind, address_size))
				return "its unwind table names a register above 255";
		remembered += opcode == DW_CFA_remember_state;
		remembered -= opcode == DW_CFA_restore_state && remembered;
		if (remembered > REMEMBERED_MAX_COUNT)
			return "its unwind table saves more than 1024 states at once";
	}
	return cursor_ok(in) ? NULL : MALFORMED;
}

/* 0 for the encodings whose size varies, which no compiler uses here. */
static size_t encoded_size(const struct table *table, uint8_t encoding)
{
	if ((encoding & 0x70) == DW_EH_PE_aligned)
		return 0;
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return table->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	case DW_EH_PE_udata2:
	case DW_EH_PE_sdata2:
		return 2;
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		return 4;
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return 8;
	default:
		return 0;
	}
}

/* The size of an address in the FDEs of @cie; 0 if its augmentation is not understood. */
static size_t fde_address_size(const struct table *table, const Dwarf_CIE *cie, uint8_t *encoding)
{
	struct cursor in =
		cursor_over(bytes_of(cie->augmentation_data, cie->augmentation_data_size));
	const char *letter = cie->augmentation;

	*encoding = DW_EH_PE_absptr;
	/* Without a z, nothing says where the data of the other letters ends. */
	if (*letter != 'z')
		return letter[strspn(letter, "S")] ? 0 : encoded_size(table, *encoding);
	while (*++letter) {
		size_t size = *letter == 'P' ? encoded_size(table, cursor_u8(&in)) : 1;

		if (!size || !strchr("PLRSBG", *letter))
			return 0;
		if (*letter == 'R')
			*encoding = cursor_u8(&in);
		else if (*letter == 'P' || *letter == 'L')
			cursor_take(&in, size);
	}
	return cursor_ok(&in) ? encoded_size(table, *encoding) : 0;
}

/* As dwarf_next_cfi(): 0 for an entry, 1 at the end, -1 for a bad one. */
static int read_entry(struct table *table, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	*next = offset;
	if (offset >= table->data.d_size)
		return 1;
	return dwarf_next_cfi(table->ident, &table->data, table->is_eh_frame, offset, next, entry);
}

static const char *check_instructions(struct table *table, struct cursor *in, size_t address_size)
{
	if (cursor_left(in) > table->budget)
		return MALFORMED;
	table->budget -= cursor_left(in);
	return check_program(in, address_size);
}

/* Leaves *@traits 0 if there is no CIE at @offset, so that libdw will not use its FDEs. */
static const char *check_cie(struct table *table, Dwarf_Off offset, uint64_t *traits)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	*traits = map_get(&table->cies, offset);
	if (*traits || read_entry(table, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return NULL;

	const Dwarf_CIE *cie = &entry.cie;
	uint8_t encoding;
	const size_t address_size = fde_address_size(table, cie, &encoding);

	if (!address_size || cie->initial_instructions > cie->initial_instructions_end)
		return MALFORMED;
	*traits = CIE_SEEN | (*cie->augmentation == 'z' ? CIE_SIZED : 0) | address_size |
		  (uint64_t)encoding << CIE_ENCODING_SHIFT;
	map_put(&table->cies, offset, *traits);

	struct cursor in =
		cursor_over(bytes_of(cie->initial_instructions,
				     cie->initial_instructions_end - cie->initial_instructions));

	return check_instructions(table, &in, address_size);
}

static uint64_t read_encoded(struct cursor *in, size_t size, uint8_t encoding)
{
	uint64_t value = size == 4 ? cursor_u32(in) : cursor_le(in, size);

	if (encoding & DW_EH_PE_signed && size && size < 8 && value >> (8 * size - 1))
		value |= UINT64_MAX << 8 * size;
	return value;
}

/* Reads the first two fields of an FDE. */
static void read_extent(struct table *table, struct cursor *in, uint64_t traits)
{
	const uint8_t encoding = traits >> CIE_ENCODING_SHIFT, base = encoding & 0xf0;
	const uint64_t here = table->address + (in->at - (const uint8_t *)table->data.d_buf);
	const uint64_t value = read_encoded(in, traits & CIE_ADDRESS_SIZE, encoding);
	const uint64_t size = read_encoded(in, traits & CIE_ADDRESS_SIZE, encoding);
	const uint64_t start = base == DW_EH_PE_pcrel ? here + value : value;

	if (table->functions && cursor_ok(in) && start + size > start &&
	    (base == DW_EH_PE_pcrel || base == DW_EH_PE_absptr))
		vec_push(table->functions, (struct extent){ start, start + size });
}

static const char *check_fde(struct table *table, const Dwarf_FDE *fde)
{
	uint64_t traits;
	const char *problem = check_cie(table, fde->CIE_pointer, &traits);

	if (problem || !traits || fde->start > fde->end)
		return problem;

	struct cursor in = cursor_over(bytes_of(fde->start, fde->end - fde->start));

	read_extent(table, &in, traits);
	if (traits & CIE_SIZED)
		cursor_blob(&in);
	return check_instructions(table, &in, traits & CIE_ADDRESS_SIZE);
}

/* The search table of .eh_frame_hdr. */
struct index {
	struct bytes entries; /* pairs of 32-bit numbers: an address in the code, and its FDE's */
	uint64_t address;     /* of .eh_frame, as linked */
	int64_t frames;	      /* where .eh_frame is. All are relative to the start of the header. */
};

/* False if it has a search table in another encoding than the one that all linkers write. */
static bool index_parse(struct bytes header, struct index *index)
{
	struct cursor in = cursor_over(header);
	const uint8_t version = cursor_u8(&in), pointer = cursor_u8(&in);
	const uint8_t count = cursor_u8(&in), entry = cursor_u8(&in);

	index->frames = 4 + (int64_t)(int32_t)cursor_u32(&in);
	if (version != 1 || pointer != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return false;
	if (count == DW_EH_PE_omit || entry == DW_EH_PE_omit)
		return cursor_ok(&in);
	index->entries = cursor_take_array(&in, cursor_u32(&in), 8);
	return cursor_ok(&in) && count == DW_EH_PE_udata4 &&
	       entry == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

/* libdw finds an FDE by walking the table, or at whatever offset the index gives. */
static const char *check_table(const struct elf_file *file, struct bytes frames, bool is_eh_frame,
			       const struct index *index, struct extents *functions)
{
	struct table table = {
		.ident = (const unsigned char *)elf_getident(file->elf, NULL),
		.data = { .d_buf = (void *)frames.data, .d_size = frames.size },
		.is_eh_frame = is_eh_frame,
		.budget = 2 * frames.size,
		.address = index->address,
		.functions = functions,
	};
	AUTO_FREE uint8_t *checked = mem_zalloc(frames.size / 8 + 1, 1); /* a bit for each offset */
	const char *problem = NULL;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	for (Dwarf_Off offset = 0; !problem; offset = next) {
		int result = read_entry(&table, offset, &next, &entry);

		if (!result && !dwarf_cfi_cie_p(&entry)) {
			problem = check_fde(&table, &entry.fde);
			checked[offset / 8] |= 1 << offset % 8;
		}
		if (result > 0 || next <= offset)
			break;
	}
	for (struct cursor in = cursor_over(index->entries); !problem && cursor_left(&in);) {
		cursor_u32(&in);

		Dwarf_Off offset = (int32_t)cursor_u32(&in) - index->frames;

		if (offset < frames.size && !(checked[offset / 8] >> offset % 8 & 1) &&
		    !read_entry(&table, offset, &next, &entry) && !dwarf_cfi_cie_p(&entry))
			problem = check_fde(&table, &entry.fde);
	}
	map_deinit(&table.cies);
	return problem;
}

/* Without section headers nothing gives the table's size, and libdw reads the whole file. */
static const char *check_segment(const struct elf_file *file, struct extents *functions)
{
	struct index index = { 0 };
	GElf_Phdr segment;
	size_t size = 0;

	for (int i = 0;; i++) {
		if (!gelf_getphdr(file->elf, i, &segment))
			return NULL;
		if (segment.p_type == PT_GNU_EH_FRAME)
			break;
	}
	if (file->size > ELF_TABLES_MAX_SIZE || !elf_limits_backed(file, file->size))
		return "it has no .eh_frame section, and is over 1 GiB or mostly holes";

	const char *image = elf_rawfile(file->elf, &size);
	struct cursor header = cursor_over(bytes_of(image, image ? size : 0)), frames = header;

	cursor_take(&header, segment.p_offset);
	if (!index_parse(cursor_take(&header, segment.p_filesz), &index))
		return MALFORMED;
	cursor_take(&frames, segment.p_offset + index.frames);
	index.address = segment.p_vaddr + index.frames;
	return check_table(file, cursor_rest(&frames), true, &index, functions);
}

static size_t count_sections(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	size_t count = 0;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		count += gelf_getshdr(scn, &header) &&
			 !strcmp(elf_file_section_name(file, &header), name);
	return count;
}

/* Every processor that kt unwinds is little-endian, and so is the cursor. */
static bool is_little_endian(const struct elf_file *file)
{
	const char *ident = elf_getident(file->elf, NULL);

	return !ident || ident[EI_DATA] == ELFDATA2LSB;
}

/*
 * libdw looks for .eh_frame_hdr only among the sections before .eh_frame, and without it stops at
 * the first terminator. BOLT puts the index last, and a terminator between new and old entries.
 * So their headers change places, in libelf's copy and before either section has been read.
 */
static void put_index_first(const struct elf_file *file)
{
	GElf_Shdr frames_header, index_header;
	Elf_Scn *frames = elf_file_section(file, ".eh_frame", &frames_header);
	Elf_Scn *index = elf_file_section(file, ".eh_frame_hdr", &index_header);

	if (!frames || !index || elf_ndxscn(index) < elf_ndxscn(frames))
		return;
	gelf_update_shdr(frames, &index_header);
	gelf_update_shdr(index, &frames_header);
	/* Of a file in memory, libelf would otherwise keep the old places, and free them at the
	 * end. */
	elf_getdata(frames, NULL);
	elf_getdata(index, NULL);
}

static const char *check_eh_frame(const struct elf_file *file, struct extents *functions)
{
	const size_t tables = count_sections(file, ".eh_frame");
	struct index index = { 0 };
	GElf_Shdr section;

	if (tables > 1 || count_sections(file, ".eh_frame_hdr") > 1 || !is_little_endian(file))
		return MALFORMED;
	if (!tables)
		return check_segment(file, functions);
	put_index_first(file);

	const struct bytes header = elf_file_section_bytes(file, ".eh_frame_hdr");

	if (header.size && !index_parse(header, &index))
		return "its .eh_frame_hdr is malformed, or in an unusual encoding";
	if (elf_file_section(file, ".eh_frame", &section))
		index.address = section.sh_addr;
	return check_table(file, elf_file_section_bytes(file, ".eh_frame"), true, &index,
			   functions);
}

const char *cfi_limits_check_eh_frame(const struct elf_file *file, struct extents *functions)
{
	const char *problem = check_eh_frame(file, functions);

	if (problem)
		functions->count = 0;
	extents_sort(functions);
	return problem;
}

const char *cfi_limits_check_debug_frame(const struct elf_file *file)
{
	const char *problem = NULL;
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; !problem && (scn = elf_nextscn(file->elf, scn));) {
		if (!gelf_getshdr(scn, &header) ||
		    !ends_with(elf_file_section_name(file, &header), "debug_frame"))
			continue;

		const Elf_Data *data = elf_getdata(scn, NULL);

		if (data && data->d_buf)
			problem = check_table(file, bytes_of(data->d_buf, data->d_size), false,
					      &(struct index){ 0 }, NULL);
	}
	return problem;
}
