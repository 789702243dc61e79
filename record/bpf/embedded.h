/* The compiled objects of bpf/, which are part of the executable. */
#pragma once

#include "bpf/func.h"
#include "bpf/sched.h"
#include "bpf/sdt.h"
#include "bpf/signal.h"
#include "bpf/syscall.h"
#include "bpf/uring.h"
#include "record/bpf/skeleton.h"

DECLARE_SKELETON(func, FUNC_PARTS);
DECLARE_SKELETON(sched, SCHED_PARTS);
DECLARE_SKELETON(sdt, SDT_PARTS);
DECLARE_SKELETON(signal, SIGNAL_PARTS);
DECLARE_SKELETON(syscall, SYSCALL_PARTS);
DECLARE_SKELETON(uring, URING_PARTS);

/* bpf/python.bpf.c, which is no client of the tracer; or NULL, with errno set. */
struct bpf_object *python_object_open(void);
