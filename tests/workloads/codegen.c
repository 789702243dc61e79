/*
 * codegen HOW [NAME...]: runs code that is in no ELF file, as runtimes do. It says its pid.
 *
 *   exit      It writes its perf map long after the code has run.
 *   stop      The same, but it stops itself before and after that.
 *   fork      A child runs code that its parent has named, and code that the parent names too late.
 *   dump      Two functions take turns at one address. A jitdump tells of both at the end.
 *   buffered  The same, but the dump tells of the first, and half of the second, in time.
 *   shared    The code is in an unlinked file that is mapped twice.
 *   foreign   It is in a file of another format, and only half of it is in the map.
 *   copied    The program's own code is copied into anonymous memory at the same address.
 *   replaced  Other code is put there.
 *   turns     One address has each NAME in turn, until somebody has read it in the map, so that a
 *             recorder that is kept waiting sees each one. With no NAME, the map is left alone.
 *   trampoline  A function is called through the trampoline of Python 3.12's -X perf.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define SECOND 64 /* where the second copy of the loop is */
#define PAGE 65536
#define MAX_TURNS 100

/* Makes a frame and counts its argument down, from the byte at BODY on. */
#define BODY 4
#if defined(__x86_64__)
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3 };
#else
static const uint32_t loop[] = { 0xa9bf7bfd, 0x910003fd, 0x71000400,
				 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#endif

/* The name of the thread tells a test which symbol is the right one. */
DISTINCT void enter(const char *name, void *code)
{
	prctl(PR_SET_NAME, name);
	for (long end = cpu_ms() + 80; cpu_ms() < end;)
		((void (*)(int))code)(1000000);
}

static char *map_code(void *at, int protection, int flags, int fd)
{
	char *code = mmap(at, PAGE, protection, flags, fd, 0);

	if (code == MAP_FAILED)
		exit(1);
	return code;
}

static char *compile(char *code)
{
	memcpy(code, loop, sizeof(loop));
	memcpy(code + SECOND, loop, sizeof(loop));
	__builtin___clear_cache(code, code + PAGE);
	return code;
}

static const char *map_path(void)
{
	static char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	return path;
}

static void announce_range(const char *code, size_t size, const char *name)
{
	int map = open(map_path(), O_WRONLY | O_CREAT | O_APPEND, 0600);

	dprintf(map, "%lx %zx %s\n", (uintptr_t)code, size, name);
	close(map);
}

static void announce(const char *code, const char *name)
{
	announce_range(code, sizeof(loop), name);
}

/* Long enough for the recorder to have dealt with all so far. */
static void linger(void)
{
	usleep(400000);
}

static void put(FILE *dump, uint64_t value, size_t size)
{
	fwrite(&value, size, 1, dump);
}

static void put_record(FILE *dump, uint32_t type, size_t size)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	put(dump, type, 4);
	put(dump, 16 + size, 4);
	put(dump, now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, 8);
}

/* Its first instruction is at line 1 of NAME, and its body at @line. */
static void dump_function(FILE *dump, const char *code, const char *name, int line)
{
	const size_t length = strlen(name) + 1;

	put_record(dump, 2, 16 + 2 * (16 + length));
	put(dump, (uintptr_t)code, 8);
	put(dump, 2, 8);
	for (int i = 0; i < 2; i++) {
		put(dump, (uintptr_t)code + (i ? BODY : 0), 8);
		put(dump, i ? line : 1, 8);
		fwrite(name, length, 1, dump);
	}
	put_record(dump, 0, 40 + length + sizeof(loop));

	const uint64_t fields[] = { 0, (uintptr_t)code, (uintptr_t)code, sizeof(loop), line };

	fwrite(fields, sizeof(fields), 1, dump);
	fwrite(name, length, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
}

static int run_dumped(char *code, int buffered)
{
	char path[64], *text;
	size_t size, written = 0;
	FILE *dump = open_memstream(&text, &size);
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);

	map_code(NULL, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd);
	fwrite(header, sizeof(header), 1, dump);
	dump_function(dump, code, "first", 11);
	put_record(dump, 4, 0);
	fflush(dump);
	if (buffered)
		written = write(fd, text, size - 8);
	enter("first", code);
	linger();
	dump_function(dump, code, "second", 22);
	fflush(dump);
	if (buffered)
		written += write(fd, text + written, 16);
	enter("second", code);
	linger();
	fclose(dump);

	const int failed = write(fd, text + written, size - written) < 0;

	free(text);
	return failed;
}

static int run_forked(char *code)
{
	announce(code, "inherited");
	if (!fork()) {
		enter("inherited", code);
		linger();
		enter("[unknown]", code + SECOND);
		return 0;
	}
	linger();
	announce(code + SECOND, "only_the_parents");
	return wait(NULL) < 0;
}

static int run_in_file(int shared)
{
	int fd = open("code.dll", O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (ftruncate(fd, PAGE) || (shared && unlink("code.dll")))
		return 1;
	munmap(compile(map_code(NULL, PROT_READ | PROT_WRITE, MAP_SHARED, fd)), PAGE);
	usleep(30000);

	char *code = map_code(NULL, PROT_READ | PROT_EXEC, shared ? MAP_SHARED : MAP_PRIVATE, fd);

	announce(code, "named");
	enter("named", code);
	enter("[unknown]", code + SECOND);
	return 0;
}

/* These have pages to themselves. */
__attribute__((section("movable"), aligned(PAGE))) DISTINCT void moved(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		continue;
}
__asm__(".pushsection movable, \"ax\"\n.subsection 1\n.balign 65536\n.popsection");

static int run_overlaid(int copied)
{
	static char saved[PAGE];
	char *code = (char *)moved;

	memcpy(saved, code, PAGE);
	memcpy(map_code(code, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1), saved, PAGE);
	if (!copied)
		compile(code);
	__builtin___clear_cache(code, code + PAGE);
	if (mprotect(code, PAGE, PROT_READ | PROT_EXEC))
		return 1;
	enter(copied ? "moved" : "[unknown]", code);
	linger();
	return 0;
}

static bool was_read(int watch)
{
	char events[4096];

	return read(watch, events, sizeof(events)) > 0;
}

static int run_in_turns(char *code, char **names)
{
	if (!*names) {
		enter("[unknown]", code);
		return 0;
	}

	int watch = inotify_init1(IN_NONBLOCK);

	if (close(creat(map_path(), 0600)) || inotify_add_watch(watch, map_path(), IN_ACCESS) < 0)
		return 1;
	for (; *names; names++) {
		was_read(watch);
		announce(code, *names);
		for (int turn = 0; turn < MAX_TURNS && !was_read(watch); turn++)
			enter(*names, code);
		enter(*names, code);
	}
	return 0;
}

DISTINCT void evaluate(void)
{
	BURN(150);
}

DISTINCT void call(void (*trampoline)(long, long, long, void (*)(void)))
{
	trampoline(0, 0, 0, evaluate);
}

static int run_trampoline(void *code)
{
	/* For x86-64: sub $8,%rsp; call *%rcx; add $8,%rsp; ret */
	static const uint8_t model[] = {
		0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3
	};

	memcpy(code, model, sizeof(model));
	announce_range(code, sizeof(model), "py::f:a.py");
	call(code);
	return 0;
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";

	dprintf(STDERR_FILENO, "pid %d\n", getpid());
	if (!strcmp(how, "shared") || !strcmp(how, "foreign"))
		return run_in_file(*how == 's');
	if (!strcmp(how, "copied") || !strcmp(how, "replaced"))
		return run_overlaid(*how == 'c');

	char *code = compile(map_code(NULL, RWX, ANONYMOUS, -1));

	if (!strcmp(how, "turns"))
		return run_in_turns(code, argv + 2);
	if (!strcmp(how, "trampoline"))
		return run_trampoline(code);
	if (!strcmp(how, "fork"))
		return run_forked(code);
	if (!strcmp(how, "dump") || !strcmp(how, "buffered"))
		return run_dumped(code, *how == 'b');
	enter("late", code);
	enter("[unknown]", code + SECOND);
	linger();
	if (!strcmp(how, "stop"))
		raise(SIGSTOP);
	announce(code, "late");
	if (!strcmp(how, "stop"))
		raise(SIGSTOP);
	return 0;
}
