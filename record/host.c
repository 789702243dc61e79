#include "record/host.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "format/base/io.h"

/* Only the first processor's lines are read: on a large machine the whole file is slow. */
static const char *cpu_model(struct arena *arena)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	AUTO_BUF struct buf model = { 0 };
	char line[256];

	while (file && fgets(line, sizeof(line), file) && *line != '\n') {
		const char *value = strstr(line, ": ");

		/* aarch64 has no model name, only these two numbers. */
		if (value &&
		    (starts_with(line, "model name") || starts_with(line, "CPU implementer") ||
		     starts_with(line, "CPU part")))
			buf_printf(&model, "%s%.*s", model.size ? " " : "",
				   (int)strcspn(value + 2, "\n"), value + 2);
	}
	if (file)
		fclose(file);
	return arena_string(arena, buf_bytes(&model));
}

void host_describe(struct run *run)
{
	struct utsname names;

	run->writer = "kt-record " KT_VERSION;
	run->cpus = sysconf(_SC_NPROCESSORS_ONLN);
	run->cpu_model = cpu_model(&run->arena);
	if (uname(&names))
		return;
	run->host = arena_strdup(&run->arena, names.nodename);
	run->kernel = arena_strdup(&run->arena, names.release);
	run->arch = arena_strdup(&run->arena, names.machine);
}

void host_anchor_clock(struct run *run)
{
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	run->start_time = clock_now();
	run->wall_time = wall.tv_sec * NSEC_PER_SEC + wall.tv_nsec;
}
