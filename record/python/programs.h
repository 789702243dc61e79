/*
 * The kernel's side of Python stacks: the maps, and the program on perf's counters.
 *
 * Loading that program takes many times as long as starting a recording, so it waits until an
 * interpreter shows. But a thread inherits a counter's program only at its birth. Counters that are
 * inherited therefore get a stub at once, which jumps to the program once there is one.
 */
#pragma once

#include <bpf/libbpf.h>
#include <stdatomic.h>

#include "bpf/python.h"
#include "format/base/error.h"
#include "format/base/vec.h"
#include "record/bpf/ring.h"

#define PYTHON_MAP_FD(name) int name;

/* One thread at a time, except that any may use @ring once it has seen @has_maps. */
struct python_programs {
	int poll_fd; /* readable when @ring wants draining, even before there is one */
	atomic_bool has_maps;
	PYTHON_MAPS(PYTHON_MAP_FD)
	struct python_state *state;
	struct ring ring;

	int stub, jump_table;
	struct bpf_object *sampler;
	VEC(int) counters; /* that still wait for the stub */
};

void python_programs_init(struct python_programs *programs);
void python_programs_deinit(struct python_programs *programs);

/* Each returns 0 or an errno. The first two do their work only once. */

MUST_CHECK int python_programs_create_maps(struct python_programs *programs);

/* Loads the program for the counters, past and future. */
MUST_CHECK int python_programs_load_sampler(struct python_programs *programs);

/* @fd stays the caller's. */
MUST_CHECK int python_programs_add_counter(struct python_programs *programs, int fd,
					   bool inherited);

/* Before @object, which includes bpf/python_walk.h, is loaded. */
MUST_CHECK int python_programs_share(struct python_programs *programs, struct bpf_object *object);

/* Instead of that, for an object whose walk is turned off. */
void python_programs_omit(struct bpf_object *object);
