/*
 * reload HOW ARGUMENT...: replaces one library by another, all builds of hot.c, and runs them.
 *
 *   each LIBRARY...   Loads each in turn, prints where, and runs it.
 *   orders FILE       Obeys the lines of FILE, and repeats each with "done" once it has:
 *                     "load LIBRARY", "burn MS", or "flood COUNT" for that many task records.
 *
 * The rest replace OLD by NEW where the kernel's records do not show it, and run what is mapped
 * then.
 *
 *   vfork OLD NEW     A child that shares the memory replaces it.
 *   fork OLD NEW      A child replaces only its own copy.
 *   clone OLD NEW     The parent replaces it, and a child that shares the memory runs it.
 *   cgroup OLD NEW INSIDE OUTSIDE
 *                     It runs OLD in the cgroup INSIDE, replaces it in OUTSIDE, and returns.
 */
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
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

static int replace_unseen(int argc, char **argv)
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

static int run_each(char **paths)
{
	for (; *paths; paths++) {
		load(*paths);
		printf("%p\n", (void *)exported);
		exported(40);
	}
	return dlclose(library);
}

static int obey_orders(const char *path)
{
	FILE *orders = fopen(path, "r");
	char verb[16], object[256];

	if (!orders)
		return 2;
	while (fscanf(orders, "%15s %255s", verb, object) == 2) {
		if (!strcmp(verb, "load")) {
			load(object);
		} else if (!strcmp(verb, "flood")) {
			for (long left = strtol(object, NULL, 10); left > 0; left--)
				prctl(PR_SET_NAME, "flood");
		} else if (exported) {
			exported(strtol(object, NULL, 10));
		}
		printf("%s %s done\n", verb, object);
		fflush(stdout);
	}
	return fclose(orders);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	if (!strcmp(argv[1], "each"))
		return run_each(argv + 2);
	if (!strcmp(argv[1], "orders"))
		return obey_orders(argv[2]);
	return replace_unseen(argc, argv);
}
