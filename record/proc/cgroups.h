/* The cgroup hierarchy that samples refer to. */
#pragma once

#include "format/resolve/system.h"

/* Where it is mounted, for the caller to free; or NULL. */
char *cgroup_tree_mount(void);

/* Calls @visit for each cgroup under @mount, parents first. The root's path is "/". */
void cgroup_tree_walk(const char *mount, cgroup_visitor *visit, void *context);
