/*
 * remap HOW OLD NEW [INSIDE OUTSIDE]: has the library OLD replaced by NEW, both builds of hot.c,
 * where the kernel's records do not show it, and runs whichever is mapped then.
 *
 *   vfork   A child that shares the memory replaces it.
 *   fork    A child replaces only its own copy.
 *   clone   The parent replaces it, and a child that shares the memory runs it.
 *   cgroup  It runs OLD in the cgroup INSIDE, replaces it in OUTSIDE, and returns.
 */
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *library;
static void (*volatile exported)(long ms);
static int gate[2];

static void load(const char *path)
{
	if (library)
		dlclose(library);
	library = dlopen(path, RTLD_NOW);
	if (!library)
		_exit(1);
	exported = dlsym(library, "exported");
}

static void run(void)
{
	exported(150);
	usleep(200000);
}

static int run_when_told(void *unused)
{
	if (read(gate[0], &unused, 1) == 1)
		run();
	return 0;
}

static void move_to(const char *folder)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/cgroup.procs", folder);

	FILE *file = fopen(path, "w");

	if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file))
		exit(1);
}

static int load_in_child(void *path)
{
	load(path);
	return 0;
}

int main(int argc, char **argv)
{
	static char stack[1 << 20] __attribute__((aligned(16)));
	char *top = stack + sizeof(stack);

	if (argc < 4 || pipe(gate))
		return 2;
	load(argv[2]);
	if (argc > 5) {
		move_to(argv[4]);
		run();
		move_to(argv[5]);
		load(argv[3]);
		move_to(argv[4]);
	} else if (!strcmp(argv[1], "clone")) {
		clone(run_when_told, top, CLONE_VM | SIGCHLD, NULL);
		load(argv[3]);
		return write(gate[1], "", 1) != 1 || wait(NULL) < 0;
	} else {
		clone(load_in_child, top,
		      SIGCHLD | (strcmp(argv[1], "vfork") ? 0 : CLONE_VM | CLONE_VFORK), argv[3]);
		wait(NULL);
	}
	run();
	return 0;
}
