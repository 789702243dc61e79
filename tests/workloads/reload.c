/* reload LIBRARY...: loads each build of hot.c in turn, prints where, runs it and unloads it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*exported)(long ms) = library ? dlsym(library, "exported") : NULL;

		if (!exported)
			return 1;
		printf("%p\n", (void *)exported);
		exported(40);
		dlclose(library);
	}
	return 0;
}
