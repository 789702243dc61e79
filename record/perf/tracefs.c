#include "record/perf/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <mntent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/model/event.h"

/* Not by trying the usual paths: looking into debugfs would mount it there, for everyone. */
static char *find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char text[4 * KiB], *path = NULL;

	while (mounts && !path && getmntent_r(mounts, &entry, text, sizeof(text)))
		if (!strcmp(entry.mnt_type, "tracefs"))
			path = mem_printf("%s/events", entry.mnt_dir);
	if (mounts)
		endmntent(mounts);
	return path;
}

static int open_detached(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;

	AUTO_CLOSE int mount =
		(int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	return mount < 0 ? -1 : openat(mount, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

struct error *tracefs_open(int *events_fd)
{
	AUTO_FREE char *path = find_mount();

	*events_fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (path && *events_fd < 0 && errno == EACCES)
		return error_new("tracepoints need read access to %s; run as root", path);
	if (*events_fd < 0)
		*events_fd = open_detached();
	if (*events_fd >= 0)
		return NULL;
	if (errno == ENODEV)
		return error_new("tracepoints need tracefs, which this kernel was built without");
	if (errno == EPERM)
		return error_new(
			"tracepoints need tracefs, which is not mounted, and mounting it needs CAP_SYS_ADMIN; run as root");
	return error_errno(errno, "tracepoints need tracefs, which cannot be mounted");
}

static void match_in_system(int events_fd, const char *system, const char *names,
			    struct strings *found)
{
	AUTO(strings_deinit) struct strings entries = { 0 };

	folder_list(events_fd, system, &entries);
	vec_for_each(entry, &entries) {
		AUTO_FREE char *id = mem_printf("%s/%s/id", system, *entry);

		if (!fnmatch(names, *entry, 0) && !faccessat(events_fd, id, F_OK, 0))
			vec_push(found, mem_printf("%s:%s", system, *entry));
	}
}

void tracefs_match(int events_fd, const char *systems, const char *names, struct strings *found)
{
	AUTO(strings_deinit) struct strings entries = { 0 };

	folder_list(events_fd, ".", &entries);
	/* "ftrace" holds the function tracer's own records, which no glob is meant to start. */
	vec_for_each(system, &entries)
		if (strcmp(*system, "ftrace") ? !fnmatch(systems, *system, 0) :
						!strcmp(systems, *system))
			match_in_system(events_fd, *system, names, found);
}

struct error *tracefs_describe(int events_fd, const char *tracepoint, uint64_t *id,
			       struct buf *format)
{
	int length = (int)strcspn(tracepoint, ":");
	AUTO_FREE char *path =
		mem_printf("%.*s/%s/format", length, tracepoint, tracepoint + length + 1);
	int failure = file_read(events_fd, path, SCHEMA_DETAIL_MAX_SIZE, format);

	if (failure)
		return error_errno(failure, "cannot read the format of %s", tracepoint);

	const char *line = strstr(buf_string(format), "\nID: ");

	if (!line)
		return error_new("the format of %s has no ID", tracepoint);
	*id = strtoull(line + strlen("\nID: "), NULL, 10);
	return NULL;
}
