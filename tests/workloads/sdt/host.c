/* Has no probes, but loads the library that its argument names and calls it. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	void (*call)(void) = library ? dlsym(library, "library_sites") : NULL;

	if (call)
		call();
	return !call;
}
