/* Makes the types of signatures from the vocabulary and the kernel's BTF. */
#pragma once

#include <bpf/btf.h>

#include "format/base/intern.h"
#include "format/payload/syscall/signature.h"

/* The structs, unions and enums of a BTF by name, which libbpf can only search one by one. */
struct btf_index {
	const struct btf *btf;
	struct map by_hash;
};

void btf_index_init(struct btf_index *index, const struct btf *btf);
void btf_index_deinit(struct btf_index *index);

/* The types of one ABI. The caller sets the first two members and zeroes the rest. */
struct shapes {
	const struct btf_index *index;
	uint32_t word; /* 8, or 4 for the 32-bit ABI, for which BTF describes few structs rightly */
	struct intern names;
	VEC(const struct shape *) known;
	struct arena arena;
};

/* NULL if this kernel or this ABI has no such type. Valid while @shapes and the BTF are. */
const struct shape *shapes_find(struct shapes *shapes, const char *name);
void shapes_deinit(struct shapes *shapes);
