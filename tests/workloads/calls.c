/* calls SCENE [NUMBER...]: syscalls in the situations that tracers get wrong. */
#undef _FORTIFY_SOURCE /* it would have every result checked, which the tests do */
#include <alloca.h>
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 256

static long numbers[2];

static void in_threads(void *(*run)(void *), long count)
{
	pthread_t threads[MAX_THREADS];

	for (long i = 0; i < count && i < MAX_THREADS; i++)
		pthread_create(&threads[i], NULL, run, NULL);
	for (long i = 0; i < count && i < MAX_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static __attribute__((noinline)) void *ask_for_parent(void *unused)
{
	for (long i = 0; i < numbers[0]; i++)
		syscall(SYS_getppid);
	return unused;
}

/* COUNT THREADS: prints the nanoseconds that a call took. */
static void flood(void)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	in_threads(ask_for_parent, numbers[1] ?: 1);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.1f\n",
	       ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
		       (double)(numbers[0] ?: 1));
}

/* Its frame has a size of its own for each call, so only the frame pointer finds its caller. */
static __attribute__((noinline)) void close_below(int fd, size_t gap)
{
	volatile char *variables = alloca(gap + 1);

	variables[gap] = (char)rand();
	syscall(SYS_close, fd);
	variables[0] = variables[gap];
}

#define CALLER(number)                                                    \
	static __attribute__((noinline)) void caller_##number(size_t gap) \
	{                                                                 \
		close_below(-(number), gap);                              \
		__asm__ volatile("");                                     \
	}

CALLER(1)
CALLER(2)
CALLER(3)
CALLER(4)
CALLER(5)
CALLER(6)

/* COUNT: caller_N closes -N. Their stacks differ in one return address, and not in their depth. */
static void twins(void)
{
	static void (*const callers[])(size_t) = { caller_1, caller_2, caller_3,
						   caller_4, caller_5, caller_6 };

	for (long i = 0; i < numbers[0]; i++)
		callers[rand() % 6](rand() % 3 * 16);
}

static pthread_barrier_t gathered;

static void *sleep_in_crowd(void *index)
{
	const struct timespec time = { .tv_nsec = 50000000 + (long)index };

	pthread_barrier_wait(&gathered);
	syscall(SYS_nanosleep, &time, NULL);
	return NULL;
}

/* THREADS TIMES: all of them sleep at once, thread i for 50 ms and i ns. Then new ones do. */
static void crowd(void)
{
	pthread_t *threads = calloc((size_t)numbers[0], sizeof(*threads));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 18);
	pthread_barrier_init(&gathered, NULL, (unsigned)numbers[0]);
	for (long round = 0; round < numbers[1]; round++) {
		for (long i = 0; i < numbers[0]; i++)
			if (pthread_create(&threads[i], &small, sleep_in_crowd, (void *)i))
				exit(1);
		for (long i = 0; i < numbers[0]; i++)
			pthread_join(threads[i], NULL);
	}
	free(threads);
}

/* COUNT SIZE: to /dev/null. Byte i is the letter i % 26. */
static void writes(void)
{
	static char bytes[1 << 17];
	int fd = open("/dev/null", O_WRONLY);

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (char)('a' + i % 26);
	for (long i = 0; i < numbers[0]; i++)
		pwrite(fd, bytes, (size_t)numbers[1] % sizeof(bytes), i);
}

/* A thread that reads one byte from a pipe. */
struct reader {
	pthread_t thread;
	int ends[2];
	_Atomic pid_t tid;
};

static void *read_byte(void *context)
{
	struct reader *reader = context;
	char byte;

	reader->tid = gettid();
	read(reader->ends[0], &byte, 1);
	return NULL;
}

static void await_read(const struct reader *reader)
{
	for (long number = -1; number != SYS_read; usleep(1000)) {
		char path[64], text[16] = "";

		snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", reader->tid);

		int fd = open(path, O_RDONLY);

		pread(fd, text, sizeof(text) - 1, 0);
		close(fd);
		number = *text >= '0' && *text <= '9' ? strtol(text, NULL, 10) : -1;
	}
}

/* It reads from descriptor @fd, and is blocked when this returns. */
static void start_reader(struct reader *reader, int fd)
{
	pipe(reader->ends);
	reader->ends[0] = dup2(reader->ends[0], fd);
	pthread_create(&reader->thread, NULL, read_byte, reader);
	await_read(reader);
}

static void finish_reader(struct reader *reader, const char *byte)
{
	write(reader->ends[1], byte, 1);
	pthread_join(reader->thread, NULL);
}

static void overlap(void)
{
	static struct reader readers[3];

	for (int i = 0; i < 3; i++)
		start_reader(&readers[i], 100 + i);
	finish_reader(&readers[1], "b");
	finish_reader(&readers[0], "a");
	lseek(-1, 0x7ffffffffffffff1, SEEK_SET);
}

static _Atomic int handled;

static void handle(int signal)
{
	handled = signal;
}

static void restart(void)
{
	static struct reader reader;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_RESTART },
		  NULL);
	start_reader(&reader, 100);
	pthread_kill(reader.thread, SIGUSR1);
	while (!handled)
		usleep(1000);
	finish_reader(&reader, "r");
}

static void *become_true(void *unused)
{
	execl("/bin/true", "true", "from a thread", NULL);
	return unused;
}

static void thread_exec(void)
{
	in_threads(become_true, 1);
}

static void forks(void)
{
	if (!fork())
		_exit(5);
	wait(NULL);
	if (!vfork()) /* NOLINT(*.vfork) */
		_exit(6);
	wait(NULL);
}

static void *change_root(void *unused)
{
	chroot("/");
	return unused;
}

static void denied(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chdir, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fchdir, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chroot, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	char path[] = "/forbidden";

	signal(SIGSYS, handle);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	      &(struct sock_fprog){ sizeof(filter) / sizeof(filter[0]), filter });
	chdir(path);
	fchdir(77);
	in_threads(change_root, 1);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	change_root(NULL);
}

#ifdef __x86_64__
static void int80(long number, long first)
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(first)
			 : "r8", "r9", "r10", "r11", "memory");
}

/* In the 64-bit table, 20 is writev and 12 is brk. */
static void compat(void)
{
	char *low = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	memcpy(low, "/nowhere", sizeof("/nowhere"));
	int80(20, 0);
	int80(12, (long)low | 0x5500000000);
	int80(600, 7);
}
#endif

/* FIRST LAST: each of these calls, with arguments that none of them accepts. */
static void numbered(void)
{
	for (long number = numbers[0]; number <= numbers[1]; number++)
		syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
}

/* A client and a server of this process's own, on a port that the kernel picks. */
static void loopback(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0);
	char text[64];

	if (bind(server, (struct sockaddr *)&address, size) || listen(server, 1) ||
	    getsockname(server, (struct sockaddr *)&address, &size))
		exit(1);
	if (!fork()) {
		int client = socket(AF_INET, SOCK_STREAM, 0);

		if (!connect(client, (struct sockaddr *)&address, size)) {
			send(client, "ping\0\1\2", 7, 0);
			recv(client, text, sizeof(text), 0);
		}
		_exit(0);
	}

	int accepted = accept(server, NULL, NULL);

	recv(accepted, text, sizeof(text), 0);
	send(accepted, "pong, and more than thirty-two bytes of it", 42, 0);
	wait(NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{ "flood", flood },
		{ "writes", writes },
		{ "overlap", overlap },
		{ "restart", restart },
		{ "thread-exec", thread_exec },
		{ "forks", forks },
		{ "denied", denied },
		{ "numbered", numbered },
		{ "loopback", loopback },
		{ "crowd", crowd },
		{ "twins", twins },
#ifdef __x86_64__
		{ "compat", compat },
#endif
	};

	for (int i = 2; i < argc && i < 4; i++)
		numbers[i - 2] = strtol(argv[i], NULL, 10);
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].run();
			return 0;
		}
	}
	fputs("usage: calls SCENE [NUMBER...]\n", stderr);
	return 2;
}
