/* Takes out of a kernel stack the frames that are not the event's. */
#pragma once

#include "format/resolve/walk.h"

/* For raw_stack.in_hook and .in_interrupt, when the walker has the kernel's sites and no others. */
void trim_kernel_frames(struct walker *walker);
