#include "record/bpf/embedded.h"

#include <stdint.h>

#define BIND_MAP(name) skeleton->name = bpf_object__find_map_by_name(object, #name);
#define BIND_PROGRAM(name) skeleton->name = bpf_object__find_program_by_name(object, #name);
#define BIND_CONSTANT(type, name) skeleton->name = section_memory(object, ".rodata." #name);

static void *section_memory(const struct bpf_object *object, const char *section)
{
	size_t size;

	return (void *)bpf_map__initial_value(bpf_object__find_map_by_name(object, section), &size);
}

static struct bpf_object *open_object(const uint8_t *start, const uint8_t *end)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "kt");

	return bpf_object__open_mem(start, (uintptr_t)end - (uintptr_t)start, &options);
}

static struct bpf_object *open_common(struct skeleton *skeleton, const uint8_t *start,
				      const uint8_t *end)
{
	struct bpf_object *object = open_object(start, end);

	if (!object)
		return NULL;
	skeleton->object = object;
	skeleton->state = bpf_object__find_map_by_name(object, ".data.state");
	TRACER_PARTS(BIND_MAP, BIND_PROGRAM, BIND_CONSTANT)
	return object;
}

/*
 * Embeds the object file of bpf/NAME.bpf.c. The labels are
 * declared hidden: otherwise aarch64 reaches them through the GOT, where GNU ld gives both one
 * slot.
 */
#define EMBED_FILE(name)                                                                      \
	__asm__(".pushsection .rodata\n"                                                      \
		".balign 8\n"                                                                 \
		"embedded_" #name "_start:\n"                                                 \
		".incbin \"" KT_BUILD "/bpf/" #name ".bpf.o\"\n"                              \
		"embedded_" #name "_end:\n"                                                   \
		".popsection\n");                                                             \
	__attribute__((visibility("hidden"))) extern const uint8_t embedded_##name##_start[], \
		embedded_##name##_end[]

/* The same for a client of the tracer, with its NAME_skeleton_open(). */
#define EMBED(name, parts)                                                                  \
	EMBED_FILE(name);                                                                   \
	struct skeleton *name##_skeleton_open(struct name##_skeleton *skeleton)             \
	{                                                                                   \
		struct bpf_object *object = open_common(                                    \
			&skeleton->common, embedded_##name##_start, embedded_##name##_end); \
                                                                                            \
		if (!object)                                                                \
			return NULL;                                                        \
		parts(BIND_MAP, BIND_PROGRAM, BIND_CONSTANT);                               \
		return &skeleton->common;                                                   \
	}

EMBED(func, FUNC_PARTS)
EMBED(sched, SCHED_PARTS)
EMBED(sdt, SDT_PARTS)
EMBED(signal, SIGNAL_PARTS)
EMBED(syscall, SYSCALL_PARTS)
EMBED(uring, URING_PARTS)

EMBED_FILE(python);

struct bpf_object *python_object_open(void)
{
	return open_object(embedded_python_start, embedded_python_end);
}
