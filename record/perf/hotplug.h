/* The kernel's announcements of CPUs that come online. */
#pragma once

#include "record/target.h"

/* A descriptor to pass to hotplug_read(), or -1 where we may not listen. */
int hotplug_open(void);

/* Adds the CPUs that have come online since the last call. Never waits. */
void hotplug_read(int fd, struct numbers *cpus);
