/* The compiled programs of bpf/, which are part of the executable. */
#pragma once

#include "format/base/util.h"

struct bytes embedded_sdt(void);
struct bytes embedded_syscall(void);
