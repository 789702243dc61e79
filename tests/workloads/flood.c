/*
 * flood ORDERS: obeys the lines of that file, and repeats each with "done" once it has.
 *
 *   load LIBRARY   puts a build of hot.c in place of the last one
 *   burn MS        runs it
 *   flood COUNT    makes the kernel write that many task records
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

int main(int argc, char **argv)
{
	FILE *orders = argc == 2 ? fopen(argv[1], "r") : NULL;
	void (*exported)(long ms) = NULL;
	void *library = NULL;
	char verb[16], object[256];

	if (!orders)
		return 2;
	while (fscanf(orders, "%15s %255s", verb, object) == 2) {
		if (!strcmp(verb, "load")) {
			if (library)
				dlclose(library);
			library = dlopen(object, RTLD_NOW);
			exported = library ? dlsym(library, "exported") : NULL;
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
