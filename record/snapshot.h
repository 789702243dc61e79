/*
 * What was there before the kernel began to tell: threads, mappings and cgroups, from /proc and
 * the cgroup tree. It is taken after events are enabled, so that nothing falls between the two.
 */
#pragma once

#include "format/resolve/resolver.h"
#include "record/target.h"

struct snapshot;

/*
 * @what is RUN_SYNTH_* bits. With 0 @threads, their number follows the size of the job. Of each
 * process's arguments, @argv_bytes are kept.
 */
struct snapshot *snapshot_take(const struct target *target, uint32_t what, unsigned threads,
			       size_t argv_bytes);
void snapshot_destroy(struct snapshot *snapshot);

/*
 * The snapshot is dated at the start of the recording, but was read a little later. Given a task
 * or mapping record from the kernel, this forgets what came into being in between.
 */
void snapshot_reconcile(struct snapshot *snapshot, const struct raw_event *raw);

/* Adds it all as synthesized events at @time. */
struct error *snapshot_emit(const struct snapshot *snapshot, struct resolver *resolver,
			    uint64_t time);
