#include "format/base/procstatus.h"

#include <errno.h>
#include <fcntl.h>

#include "format/base/io.h"

char *proc_status_text(pid_t pid, const char *name)
{
	AUTO_FREE char *path =
		pid ? mem_printf("/proc/%d/status", pid) : mem_strdup("/proc/self/status");
	AUTO_FREE char *label = mem_printf("%s:\t", name);
	AUTO_FREE char *status = file_read_text(AT_FDCWD, path);

	if (!status)
		return NULL;
	for (char *rest = status, *line; (line = strsep(&rest, "\n"));)
		if (starts_with(line, label))
			return mem_strdup(line + strlen(label));
	errno = ENODATA;
	return NULL;
}

uint64_t proc_status_number(pid_t pid, const char *name, int base, uint64_t fallback)
{
	AUTO_FREE char *text = proc_status_text(pid, name);
	const char *tab = text ? strrchr(text, '\t') : NULL;

	return text ? strtoull(tab ?: text, NULL, base) : fallback;
}
