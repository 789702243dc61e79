/* The library is loaded on demand, since it brings in curl and slows the start of every run. */
#include "format/symbols/debuginfod.h"

#include <dlfcn.h>

#define LIBRARY "libdebuginfod.so.1"

static void load(struct debuginfod *debuginfod, const struct warner *warner)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	debuginfod->tried = true;
	if (!urls || !*urls)
		return;
	debuginfod->library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
	if (!debuginfod->library) {
		warner_say(warner, "ignoring DEBUGINFOD_URLS: " LIBRARY " is not installed");
		return;
	}

	void *(*begin)(void) = dlsym(debuginfod->library, "debuginfod_begin");

	debuginfod->client = begin ? begin() : NULL;
}

struct elf_file *debuginfod_fetch(struct debuginfod *debuginfod, struct bytes id,
				  const struct warner *warner)
{
	if (!debuginfod->tried)
		load(debuginfod, warner);
	if (!debuginfod->client || !id.size)
		return NULL;

	int (*find)(void *client, const unsigned char *id, int size, char **path) =
		dlsym(debuginfod->library, "debuginfod_find_debuginfo");
	AUTO_ELF struct elf_file *file =
		elf_file_from_fd(find ? find(debuginfod->client, id.data, id.size, NULL) : -1);

	return file && build_id_equal(file->build_id, id) ? take(file) : NULL;
}

void debuginfod_deinit(struct debuginfod *debuginfod)
{
	if (!debuginfod->library)
		return;

	void (*end)(void *client) = dlsym(debuginfod->library, "debuginfod_end");

	if (end && debuginfod->client)
		end(debuginfod->client);
	dlclose(debuginfod->library);
}
