/*
 * What the resolver may ask of the system that the events come from.
 *
 * The recorder answers from /proc, which shows the present. For a perf.data, system_past answers
 * "not known" to most questions. Any thread may ask.
 */
#pragma once

#include <sys/stat.h>

#include "format/base/arena.h"
#include "format/base/error.h"
#include "format/resolve/raw.h"
#include "format/symbols/elffile.h"

/* The executable mappings of a process. All zeroes is an empty list. */
struct procmaps {
	VEC(struct raw_mmap) maps; /* by address, with paths spelled as in the kernel's records */
	struct arena arena;
};

void procmaps_deinit(struct procmaps *maps);

/* Where a process writes its perf-PID.map. */
struct jit_place {
	int folder;    /* its /tmp, for the caller to close; or -1 */
	int32_t pid;   /* in the file's name */
	uid_t uid;     /* who may own the file, besides root */
	uint64_t born; /* an older file is another process's */
	bool saved;    /* the file is from the past: it does not grow, and may be of another run */
};

/* Is shown each executable mapping, maybe more than once, on the tracking thread. */
struct mapping_watcher {
	void (*see)(void *context, int32_t pid, const struct raw_mmap *map,
		    const struct warner *warner);
	void *context;
};

struct origin;

typedef void cgroup_visitor(void *context, uint64_t id, const char *path);

struct system {
	/* The present, on the clock of the events; UINT64_MAX if they are all long past. */
	uint64_t (*now)(void);

	/* For the caller to free; or NULL. */
	char *(*thread_name)(int32_t pid, int32_t tid);
	/* Whether it is certain that there is no such thread any more. */
	bool (*thread_is_gone)(int32_t tid);
	/* Adds those that @pid has now, if that is known. */
	void (*mappings)(int32_t pid, struct procmaps *maps);
	/* Whether it is certain that two processes have one address space. */
	bool (*share_memory)(int32_t pid, int32_t other);

	/* Whether all @size bytes could be read. May be NULL. */
	bool (*read_memory)(int32_t pid, uint64_t address, void *room, size_t size);

	/* Visits every cgroup, parents first. */
	void (*cgroups)(cgroup_visitor *visit, void *context);
	/*
	 * How many bytes at the start of @path, which the kernel gave for the cgroup @id, lie above
	 * the root of cgroups(); or -1 if that cannot be told.
	 */
	ssize_t (*cgroup_prefix)(uint64_t id, const char *path);

	/* The status of the file that @map most likely means, to recognise one seen before. */
	bool (*mapped_status)(int32_t pid, const struct raw_mmap *map, struct stat *status);
	/* Opens the inode that @pid mapped as @map, if it is unchanged since @time; or gives -1. */
	int (*open_inode)(int32_t pid, const struct raw_mmap *map, uint64_t time);
	/* Opens through @pid what it maps as @map, if that has the build @id; or gives NULL. */
	struct elf_file *(*open_build)(int32_t pid, const struct raw_mmap *map, struct bytes id,
				       bool renamed);
	/* The vDSO of 32-bit processes; or NULL. Set only with @same_kernel. */
	struct elf_file *(*compat_vdso)(void);
	/* The folder that @pid has as its root, for the caller to free; NULL for our own. */
	char *(*root)(const struct origin *origin, int32_t pid);
	/* @place comes filled in for a process of this user in this pid namespace. */
	void (*find_jit_map)(const struct origin *origin, int32_t pid, struct jit_place *place);

	/* The recorded kernel is the one that runs here, at the same addresses, with this vDSO. */
	bool same_kernel;
	/* Files may vanish or change at any moment, so each is opened as soon as it is mapped. */
	bool files_change;
};

extern const struct system system_past;
