/*
 * Puts a BPF program on sites in files, for every process: a probe that is tied to a pid misses
 * its children. All that results is descriptors, so the kernel undoes it when the recorder dies.
 */
#pragma once

#include <bpf/libbpf.h>

#include "format/base/error.h"
#include "format/base/vec.h"

struct uprobe {
	uint64_t offset, semaphore; /* in the file; 0 if there is no semaphore */
	uint64_t cookie;
};

struct uprobe_link {
	int fd;	  /* -1 once it is detached */
	int file; /* not owned */
};

/* All zeroes is an empty set. */
struct uprobes {
	bool many_per_link; /* Linux 6.6 and later */
	VEC(struct uprobe_link) links;
};

/* Before @program is loaded: chooses the best way of attaching that the kernel has. */
void uprobes_prepare(struct uprobes *uprobes, struct bpf_program *program);

struct error *uprobes_attach(struct uprobes *uprobes, const struct bpf_program *program, int file,
			     const struct uprobe *sites, size_t count);

bool uprobes_has_file(const struct uprobes *uprobes, int file);

/* Removes the probes of @file, or all if it is -1. */
void uprobes_detach(struct uprobes *uprobes, int file);
void uprobes_deinit(struct uprobes *uprobes);
