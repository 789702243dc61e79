/* The compiled objects of bpf/, which are part of the executable. */
#pragma once

#include "bpf/sched.h"
#include "bpf/sdt.h"
#include "bpf/syscall.h"
#include "record/bpf/skeleton.h"

DECLARE_SKELETON(sched, SCHED_PARTS);
DECLARE_SKELETON(sdt, SDT_PARTS);
DECLARE_SKELETON(syscall, SYSCALL_PARTS);
