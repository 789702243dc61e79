/*
 * One hit of the probe test:overtaken overtakes another on the same CPU. The first has the
 * arguments "first" and 1, and its string lies in a page that userfaultfd holds back, so the BPF
 * program sleeps on it. The second, with "second" and 2, happens meanwhile. Exits with 77 without
 * userfaultfd.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void hit(const char *text, long number)
{
	DTRACE_PROBE2(test, overtaken, text, number);
}

static void *hit_first(void *page)
{
	hit(page, 1);
	return NULL;
}

static void *hit_second(void *unused)
{
	hit("second", 2);
	return unused;
}

int main(void)
{
	size_t size = getpagesize();
	char *held =
		mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *content = held + size;
	struct uffdio_register range = { { (uintptr_t)held, size },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	struct uffdio_copy copy = { (uintptr_t)held, (uintptr_t)content, size, 0, 0 };
	int faults = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
	pthread_t first, second;
	struct timespec until;
	cpu_set_t cpus;

	if (faults < 0 || ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) ||
	    ioctl(faults, UFFDIO_REGISTER, &range))
		return 77;
	memcpy(content, "first", sizeof("first"));
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	pthread_create(&first, NULL, hit_first, held);
	if (poll(&(struct pollfd){ faults, POLLIN, 0 }, 1, 60000) != 1)
		return 1;
	pthread_create(&second, NULL, hit_second, NULL);
	/*
	 * A uprobe that is a perf event takes one hit at a time on a CPU, so the second may wait.
	 */
	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += 2;

	int waiting = pthread_timedjoin_np(second, NULL, &until);

	return ioctl(faults, UFFDIO_COPY, &copy) || pthread_join(first, NULL) ||
	       (waiting && pthread_join(second, NULL));
}
