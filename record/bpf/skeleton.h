/*
 * Typed access to the maps, programs and constants of a BPF object. This does for kt what `bpftool
 * gen skeleton` does, without making bpftool a need of the build: the members come from a list
 * that the object's own source checks, so a wrong name or type fails to compile.
 */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/shared.h"

#define SKELETON_MAP(name) struct bpf_map *name;
#define SKELETON_PROGRAM(name) struct bpf_program *name;
#define SKELETON_CONSTANT(type, name) type *name; /* to be filled in before loading */

/* What every object has from bpf/output.h. */
struct skeleton {
	struct bpf_object *object;
	struct bpf_map *state;
	TRACER_PARTS(SKELETON_MAP, SKELETON_PROGRAM, SKELETON_CONSTANT)
};

/*
 * Declares struct NAME_skeleton, and NAME_skeleton_open(), which record/bpf/embedded.c defines.
 * That opens bpf/NAME.bpf.c and returns the common part, for tracer_add(); or NULL, with errno set.
 */
#define DECLARE_SKELETON(name, parts)                                    \
	struct name##_skeleton {                                         \
		struct skeleton common;                                  \
		parts(SKELETON_MAP, SKELETON_PROGRAM, SKELETON_CONSTANT) \
	};                                                               \
	struct skeleton *name##_skeleton_open(struct name##_skeleton *skeleton)
