/* This machine, now, as /proc and the cgroup tree show it. */
#pragma once

#include "format/resolve/system.h"

extern const struct system system_live;
