/* What this process may do, for explaining a refusal by the kernel. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

bool privilege_has(unsigned capability);

/* Capabilities there count with neither perf events nor BPF. */
bool privilege_in_user_namespace(void);
