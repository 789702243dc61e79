/*
 * waits SCENE [NUMBER]: waits whose cause, object and waker are known.
 *
 * In most scenes the main thread blocks in wait_for_SCENE(), and a thread named "helper" ends that
 * from end_SCENE(), 20 ms after it has seen the main thread asleep.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define UNSUPPORTED 77

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	long entries[4];
	pthread_mutex_t lock;
} table = { .lock = PTHREAD_MUTEX_INITIALIZER };

static pthread_mutex_t *mutex;
static int ends[2];
static char *page;
static long number;
static atomic_int ready, waiting, turn;

static void must(long result, const char *what)
{
	if (result >= 0)
		return;
	perror(what);
	exit(1);
}

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	must(sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

static int main_is_asleep(void)
{
	char text[256] = "";
	int fd = open("/proc/self/stat", O_RDONLY);

	must(read(fd, text, sizeof(text) - 1), "/proc/self/stat");
	close(fd);
	return strstr(text, ") S ") != NULL;
}

static void let_main_wait(void)
{
	ready = 1;
	while (!waiting || !main_is_asleep())
		usleep(1000);
	usleep(20000);
}

static pthread_t start_helper(void *(*work)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	pthread_setname_np(thread, "helper");
	while (!ready)
		sched_yield();
	waiting = 1;
	return thread;
}

/* The helpers. */

static NOINLINE void *end_lock(void *unused)
{
	pthread_mutex_lock(mutex);
	let_main_wait();
	pthread_mutex_unlock(mutex);
	return unused;
}

static NOINLINE void *end_read(void *unused)
{
	let_main_wait();
	must(write(ends[1], "", 1), "write");
	return unused;
}

static NOINLINE void *end_fault(void *unused)
{
	struct uffdio_zeropage zero = { .range = { (unsigned long)page, getpagesize() } };

	let_main_wait();
	must(ioctl(ends[0], UFFDIO_ZEROPAGE, &zero), "UFFDIO_ZEROPAGE");
	return unused;
}

static NOINLINE void *end_join(void *unused)
{
	let_main_wait();
	return unused;
}

static NOINLINE void *spin(void *unused)
{
	ready = 1;
	while (!turn)
		continue;
	return unused;
}

static void take_turns(int mine)
{
	for (long i = 0; i < number; i++) {
		while (turn != mine)
			syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !mine, NULL);
		turn = !mine;
		syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
	}
}

static void *take_second_turns(void *unused)
{
	ready = 1;
	take_turns(1);
	return unused;
}

/* The scenes. */

static NOINLINE void wait_for_lock(void)
{
	mutex = mutex ? mutex : &cache_lock;

	pthread_t helper = start_helper(end_lock);

	pthread_mutex_lock(mutex);
	pthread_join(helper, NULL);
}

static NOINLINE void wait_for_member(void)
{
	mutex = &table.lock;
	wait_for_lock();
}

static NOINLINE void wait_for_heap(void)
{
	mutex = calloc(1, sizeof(pthread_mutex_t));
	wait_for_lock();
}

static void read_from_helper(void)
{
	pthread_t helper = start_helper(end_read);
	char byte;

	must(read(ends[0], &byte, 1), "read");
	pthread_join(helper, NULL);
}

static NOINLINE void wait_for_pipe(void)
{
	must(pipe(ends), "pipe");
	read_from_helper();
}

static NOINLINE void wait_for_socket(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	must(bind(listener, (void *)&address, size), "bind");
	must(listen(listener, 1), "listen");
	must(getsockname(listener, (void *)&address, &size), "getsockname");
	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	must(connect(ends[1], (void *)&address, size), "connect");
	ends[0] = accept(listener, NULL, NULL);
	read_from_helper();
}

static NOINLINE void wait_for_poll(void)
{
	must(pipe(ends), "pipe");

	pthread_t helper = start_helper(end_read);

	poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, -1);
	pthread_join(helper, NULL);
}

static NOINLINE void wait_for_fault(void)
{
	struct uffdio_api api = { .api = UFFD_API };

	ends[0] = syscall(SYS_userfaultfd, 0);
	if (ends[0] < 0)
		exit(UNSUPPORTED);
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	struct uffdio_register range = { .range = { (unsigned long)page, getpagesize() },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	must(ioctl(ends[0], UFFDIO_API, &api), "UFFDIO_API");
	must(ioctl(ends[0], UFFDIO_REGISTER, &range), "UFFDIO_REGISTER");

	pthread_t helper = start_helper(end_fault);

	(void)*(volatile char *)page;
	pthread_join(helper, NULL);
}

static NOINLINE void wait_for_join(void)
{
	pthread_join(start_helper(end_join), NULL);
}

static NOINLINE void wait_for_child(void)
{
	if (!fork()) {
		usleep(200000);
		_exit(3);
	}
	wait(NULL);
}

/* The parent is held until the child's exec, and the child by opening a FIFO. */
static NOINLINE void wait_for_spawn(void)
{
	posix_spawn_file_actions_t actions;

	must(mkfifo("fifo", 0600), "mkfifo");
	if (!fork()) {
		usleep(200000);
		_exit(open("fifo", O_WRONLY) < 0);
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "fifo", O_RDONLY, 0);
	posix_spawnp(NULL, "true", &actions, NULL, (char *[]){ "true", NULL }, environ);
	while (wait(NULL) > 0)
		continue;
}

/* Takes NUMBER short naps. Prints how often it has slept, and the longest in nanoseconds. */
static NOINLINE void wait_for_naps(void)
{
	struct rusage before, after;
	double longest = 0;

	getrusage(RUSAGE_SELF, &before);
	for (long i = 0; i < number; i++) {
		double took = seconds(CLOCK_MONOTONIC);

		usleep(1);
		took = seconds(CLOCK_MONOTONIC) - took;
		longest = took > longest ? took : longest;
	}
	getrusage(RUSAGE_SELF, &after);
	printf("%ld %.0f\n", after.ru_nvcsw - before.ru_nvcsw, longest * 1e9);
}

static NOINLINE void wait_for_disk(void)
{
	static char block[1 << 20] = { 1 };
	int fd = open("journal", O_WRONLY | O_CREAT, 0600);

	for (int i = 0; i < 4; i++) {
		must(write(fd, block, sizeof(block)), "write");
		must(fsync(fd), "fsync");
	}
}

/* NUMBER sleeps, whose timers all interrupt the helper. */
static NOINLINE void wait_for_timer(void)
{
	stay_on_this_cpu();

	pthread_t helper = start_helper(spin);

	for (long i = 0; i < number; i++)
		usleep(2000);
	turn = 1;
	pthread_join(helper, NULL);
}

/* Spins for NUMBER milliseconds of CPU time, on one CPU with the helper. */
static NOINLINE void wait_for_cpu(void)
{
	stay_on_this_cpu();

	pthread_t helper = start_helper(spin);
	double end = seconds(CLOCK_THREAD_CPUTIME_ID) + number / 1e3;

	while (seconds(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	turn = 1;
	pthread_join(helper, NULL);
}

/*
 * Two threads on one CPU take NUMBER turns each. Prints the CPU time of a turn in nanoseconds, and
 * how many switches the kernel has counted for the process.
 */
static NOINLINE void wait_for_turns(void)
{
	struct rusage usage;

	stay_on_this_cpu();

	pthread_t helper = start_helper(take_second_turns);
	double start = seconds(CLOCK_PROCESS_CPUTIME_ID);

	take_turns(0);
	pthread_join(helper, NULL);
	getrusage(RUSAGE_SELF, &usage);
	printf("%.0f %ld\n", (seconds(CLOCK_PROCESS_CPUTIME_ID) - start) * 1e9 / (2.0 * number),
	       usage.ru_nvcsw + usage.ru_nivcsw);
}

/* Blocks once for each byte of stdin. */
static NOINLINE void wait_for_input(void)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) > 0)
		must(write(STDOUT_FILENO, &byte, 1), "write");
}

#define SCENE(name)                    \
	{                              \
#name, wait_for_##name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		SCENE(lock),  SCENE(member), SCENE(heap),  SCENE(pipe), SCENE(socket), SCENE(poll),
		SCENE(fault), SCENE(join),   SCENE(child), SCENE(disk), SCENE(timer),  SCENE(cpu),
		SCENE(turns), SCENE(input),  SCENE(spawn), SCENE(naps),
	};

	number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		scenes[i].play();
		return 0;
	}
	fprintf(stderr, "usage: waits SCENE [NUMBER]\n");
	return 2;
}
