/*
 * uring [sqpoll]: operations of io_uring whose results are known, each with its own user_data.
 * uring wait COUNT: submits that many timeouts of an hour, and then sleeps.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ENTRIES 4

static struct io_uring_params params;
static struct io_uring_sqe *entries;
static char *rings;
static int ring;

static unsigned *word(unsigned offset)
{
	return (unsigned *)(rings + offset);
}

static void submit(struct io_uring_sqe entry)
{
	unsigned tail = *word(params.sq_off.tail), slot = ENTRIES - 1 - tail % ENTRIES;

	entries[slot] = entry;
	word(params.sq_off.array)[tail % ENTRIES] = slot;
	__atomic_store_n(word(params.sq_off.tail), tail + 1, __ATOMIC_RELEASE);
	do
		syscall(SYS_io_uring_enter, ring, 1, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0);
	while (__atomic_load_n(word(params.sq_off.head), __ATOMIC_ACQUIRE) == tail && !usleep(500));
}

static int reap(void)
{
	const struct io_uring_cqe *completions = (void *)(rings + params.cq_off.cqes);
	unsigned head = *word(params.cq_off.head);

	while (__atomic_load_n(word(params.cq_off.tail), __ATOMIC_ACQUIRE) == head)
		syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);

	int result = completions[head % params.cq_entries].res;

	__atomic_store_n(word(params.cq_off.head), head + 1, __ATOMIC_RELEASE);
	return result;
}

#define SUBMIT(name, tag, ...) \
	submit((struct io_uring_sqe){ .opcode = IORING_OP_##name, .user_data = tag, __VA_ARGS__ })
#define RUN(...) (SUBMIT(__VA_ARGS__), reap())

static int wait_forever(long count)
{
	static const struct __kernel_timespec hour = { .tv_sec = 3600 };

	for (long i = 0; i < count; i++)
		SUBMIT(TIMEOUT, i, .addr = (uintptr_t)&hour, .len = 1);
	puts("submitted");
	fflush(stdout);
	return pause();
}

int main(int argc, char **argv)
{
	struct __kernel_timespec nap = { .tv_nsec = 20000000 };
	char buffer[64];
	int ends[2];

	params.flags = argc > 1 && !strcmp(argv[1], "sqpoll") ? IORING_SETUP_SQPOLL : 0;
	params.sq_thread_idle = 1;
	ring = syscall(SYS_io_uring_setup, ENTRIES, &params);
	if (ring < 0 || pipe(ends))
		return 77;
	rings = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	entries = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	if (argc > 2)
		return wait_forever(strtol(argv[2], NULL, 10));

	RUN(OPENAT, 1, .fd = AT_FDCWD, .addr = (uintptr_t) "/nonexistent");

	int zero = RUN(OPENAT, 2, .fd = AT_FDCWD, .addr = (uintptr_t) "/dev/zero");

	RUN(READ, 3, .fd = zero, .addr = (uintptr_t)buffer, .len = sizeof(buffer), .off = 7);
	RUN(TIMEOUT, 4, .addr = (uintptr_t)&nap, .len = 1);
	RUN(RENAMEAT, 5, .fd = AT_FDCWD, .addr = (uintptr_t) "/nonexistent/old", .len = AT_FDCWD,
	    .off = (uintptr_t) "/nonexistent/new");

	/* Three completions of one submission, and a fourth when it is cancelled. */
	SUBMIT(POLL_ADD, 6, .fd = ends[0], .len = IORING_POLL_ADD_MULTI, .poll32_events = POLLIN);
	for (int i = 0; i < 3; i++)
		if (write(ends[1], "x", 1) != 1 || reap() <= 0 || read(ends[0], buffer, 1) != 1)
			return 1;
	RUN(POLL_REMOVE, 7, .addr = 6);
	reap();

	/* One that posts no completion, and one that the kernel refuses. */
	SUBMIT(NOP, 8, .flags = IOSQE_CQE_SKIP_SUCCESS);
	submit((struct io_uring_sqe){ .opcode = 200, .user_data = 9 });
	reap();

	/* More than the ring has room for. */
	for (unsigned i = 0; i < 20; i++)
		SUBMIT(NOP, 100 + i, .fd = -1);
	for (unsigned i = 0; i < 20; i++)
		reap();
	return 0;
}
