#include "format/resolve/jit.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/base/procstatus.h"
#include "format/resolve/locate.h"
#include "format/resolve/procmaps.h"
#include "format/resolve/unwind.h"
#include "format/symbols/jitmap.h"
#include "format/symbols/lines.h"

#define MAP_MAX_SIZE (256 * MiB)
#define READ_STEP (256 * KiB)
#define TAIL_SIZE 64
#define GROWTH_MAX_COUNT 1024

#define POLL_INTERVAL (5 * NSEC_PER_MSEC)
#define ABSENT_POLL_INTERVAL (100 * NSEC_PER_MSEC)
/* Timestamps of files and of process starts are this coarse. */
#define TICK (10 * NSEC_PER_MSEC)

struct growth {
	uint64_t size;
	struct time_span written;
};

struct jit {
	struct image image;
	struct jits *owner;
	int32_t pid;
	uint32_t users;

	int folder; /* the process's /tmp */
	char name[32];
	uid_t uid;
	uint64_t born;
	uint64_t first_use; /* the time of the event that it was made for */

	int fd;
	struct stat status; /* at the last poll */
	uint64_t polled;
	VEC(struct growth) unread;

	struct jitmap map;
	uint64_t offset; /* of the first line that has not been read */
	/* The bytes before @offset, which show whether the file has been written anew. */
	uint8_t tail[TAIL_SIZE];
	uint64_t total; /* bytes read, in all its lives */
};

static void complain(const struct jit *jit, const char *problem)
{
	warner_say(&jit->owner->origin->warner, "ignoring /tmp/%s: %s", jit->name, problem);
}

/* When the process began, or @fallback. */
static uint64_t birth_time(int process, uint64_t fallback)
{
	AUTO_FREE char *text = file_read_text(process, "stat");
	struct cursor in = cursor_over(bytes_of_string((text ? strrchr(text, ')') : NULL) ?: ""));
	struct timespec boot;

	for (int i = 0; i < 20; i++)
		cursor_until(&in, ' ');

	uint64_t start = cursor_decimal(&in) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));

	/* That clock goes on during suspend, and ours does not. */
	clock_gettime(CLOCK_BOOTTIME, &boot);

	uint64_t age = boot.tv_sec * NSEC_PER_SEC + boot.tv_nsec - start, now = clock_now();

	return cursor_ok(&in) ? now - MIN(age, now) : fallback;
}

/* A process in a container writes to its own /tmp, under the pid that it has there. */
static void find_live_map(struct jit *jit)
{
	AUTO_FREE char *path = mem_printf("/proc/%d", jit->pid);
	AUTO_FREE char *root = mem_printf("/proc/%d/root", process_living_thread(jit->pid));
	AUTO_CLOSE int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* 0 if the process is gone. */
	const int own_pid = jit->pid > 0 ? (int)proc_status_number(jit->pid, "NSpid", 10, 0) : 0;

	snprintf(jit->name, sizeof(jit->name), "perf-%d.map", own_pid ?: jit->pid);
	jit->uid = proc_status_number(jit->pid, "Uid", 10, geteuid());
	jit->born = birth_time(process, jit->born);
	jit->folder = folder_open_inside(AT_FDCWD, root, "tmp");
	if (jit->folder < 0 && !own_pid)
		jit->folder = folder_open_inside(AT_FDCWD, "/", "tmp");
}

/* Nothing ties a map to an old recording but the user's word, or the name of the machine. */
static void find_saved_map(struct jit *jit)
{
	const struct origin *origin = jit->owner->origin;
	struct utsname here;

	snprintf(jit->name, sizeof(jit->name), "perf-%d.map", jit->pid);
	jit->uid = geteuid();
	jit->born = 0;
	jit->image.module.flags = MODULE_UNVERIFIED;
	if (origin->symfs || (!uname(&here) && !strcmp(here.nodename, origin->run->host)))
		jit->folder = folder_open_inside(AT_FDCWD, origin->symfs ?: "/", "tmp");
}

static void skip_to(struct jit *jit, uint64_t offset)
{
	const size_t size = MIN(offset, TAIL_SIZE);

	jit->offset = pread(jit->fd, jit->tail, size, offset - size) == (ssize_t)size ? offset : 0;
}

static void open_map(struct jit *jit)
{
	AUTO_CLOSE int fd = file_open_regular(jit->folder, jit->name, O_NOFOLLOW);
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		if (errno != ENOENT)
			complain(jit, errno == EACCES ? "it cannot be read" :
							"it is not a regular file");
		return;
	}
	if ((status.st_uid && status.st_uid != jit->uid) || status.st_nlink > 1) {
		complain(jit, "it belongs to another user, or has another name too");
		return;
	}
	fd_close(&jit->fd);
	jit->fd = fd_take(&fd);
	jit->status = (struct stat){ .st_ino = status.st_ino };
	jit->unread.count = jit->offset = 0;
	/* Left by an earlier process with the same pid. */
	if (file_time(status.st_mtim) + 2 * TICK < jit->born) {
		skip_to(jit, status.st_size);
		jit->status = status;
	}
}

static void note_growth(struct jit *jit, const struct stat *status)
{
	const bool live = jit->owner->origin->live;
	const uint64_t by = MIN(add_saturating(file_time(status->st_mtim), TICK), clock_now());
	struct growth growth = { status->st_size, { jit->polled, MAX(by, jit->polled) } };

	if (!live)
		growth.written = (struct time_span){ 0, UINT64_MAX };
	if (status->st_size < jit->status.st_size)
		jit->unread.count = jit->offset = 0;
	if (jit->unread.count == GROWTH_MAX_COUNT)
		growth.written.after = jit->unread.items[--jit->unread.count].written.after;
	vec_push(&jit->unread, growth);
	jit->status = *status;
}

static void poll_map(struct jit *jit, uint64_t now)
{
	struct stat status;

	if (jit->folder < 0)
		return;
	if (!fstatat(jit->folder, jit->name, &status, AT_SYMLINK_NOFOLLOW) &&
	    (jit->fd < 0 || status.st_ino != jit->status.st_ino))
		open_map(jit);
	if (jit->fd >= 0 && !fstat(jit->fd, &status) && !file_unchanged(&jit->status, &status))
		note_growth(jit, &status);
	jit->polled = now;
}

/* Most processes never write a map, and those that do begin soon after they map their code. */
static uint64_t absent_interval(const struct jit *jit, uint64_t now)
{
	return MIN((now - MIN(jit->first_use, now)) / 8, ABSENT_POLL_INTERVAL);
}

void jits_poll(struct jits *jits)
{
	if (!jits->by_pid.count || !jits->origin->live)
		return;

	const uint64_t now = clock_now();

	if (now < jits->next_poll)
		return;
	jits->next_poll = now + POLL_INTERVAL;
	map_for_each(entry, &jits->by_pid) {
		struct jit *jit = entry->pointer;

		if (jit->fd >= 0 || now - jit->polled >= absent_interval(jit, now))
			poll_map(jit, now);
	}
}

static bool was_written_anew(const struct jit *jit)
{
	const size_t size = MIN(jit->offset, TAIL_SIZE);
	uint8_t tail[TAIL_SIZE];

	return pread(jit->fd, tail, size, jit->offset - size) != (ssize_t)size ||
	       memcmp(tail, jit->tail, size);
}

static void read_growth(struct jit *jit, const struct growth *growth, uint8_t *room)
{
	while (jit->offset < growth->size && jit->total < MAP_MAX_SIZE) {
		ssize_t count = pread(jit->fd, room, MIN(growth->size - jit->offset, READ_STEP),
				      jit->offset);
		size_t used = jitmap_add(&jit->map, bytes_of(room, MAX(count, 0)), growth->written);

		if (!used && count < (ssize_t)READ_STEP)
			break; /* the line is not finished yet */
		jit->offset += used ?: READ_STEP;
		jit->total += used ?: READ_STEP;
	}
}

static void read_lines(struct jit *jit)
{
	AUTO_FREE uint8_t *room = mem_alloc(READ_STEP);

	if (was_written_anew(jit))
		jit->offset = 0;
	vec_for_each(growth, &jit->unread)
		read_growth(jit, growth, room);
	jit->unread.count = 0;
	skip_to(jit, jit->offset);

	/* The lines that were not read may have replaced any of the others. */
	if (jit->total >= MAP_MAX_SIZE || jit->map.entries.count >= JITMAP_MAX_ENTRIES) {
		complain(jit, "it is too large");
		fd_close(&jit->fd);
		fd_close(&jit->folder);
		jitmap_deinit(&jit->map);
		image_forget(&jit->image);
	} else if (!jit->owner->origin->live) {
		warner_say(&jit->owner->origin->warner,
			   "names of JIT code come from /tmp/%s, which may be of another run",
			   jit->name);
	}
}

void jit_refresh(struct jit *jit)
{
	image_trim(&jit->image);
	if (jit->unread.count)
		read_lines(jit);
}

/* JIT code is taken to keep frame pointers, but for what the processor has a rule for. */
static void route_frameless(struct site *site, const struct arch *arch,
			    const struct symtab_entry *entry)
{
	if (!entry || !arch || !arch->jit_rule)
		return;
	site->rule = arch->jit_rule(entry->name, entry->size);
	if (!site->rule)
		return;
	site->way = WAY_RULE;
	/* A frame-pointer chain misses its caller, which is better than ending at each of them. */
	site->frame_pointer = FP_OWN_FRAME;
}

struct site *jit_site(struct jit *jit, uint64_t address, bool is_return, uint64_t time)
{
	struct site *site = image_find_site(&jit->image, address, is_return);
	const uint32_t version = jit->map.entries.count + 1;
	bool settled;

	if (site && site->jit_version == version)
		return site;

	/* A saved map has no times: all of it is from around any moment. */
	const struct symtab_entry *entry = jitmap_find(
		&jit->map, address - is_return, jit->owner->origin->live ? time : 1, &settled);

	if (!site || site->mangled != (entry ? entry->name : NULL))
		site = image_add_site(&jit->image, address, is_return, entry);
	/* Its frame is not there yet at the first instruction, nor any more at a final return. */
	const bool at_edge = entry && !is_return &&
			     (address == entry->start || address == entry->start + entry->size - 1);

	site->way = at_edge ? WAY_CALL : WAY_FRAME_POINTER;
	if (!at_edge)
		route_frameless(site, jit->owner->origin->arch, entry);
	site->jit_version = settled || !jit->owner->origin->live ? version : 0;
	return site;
}

struct jit *jits_get(struct jits *jits, int32_t pid, uint64_t since)
{
	struct jit *jit = map_get_pointer(&jits->by_pid, (uint32_t)pid);

	if (jit) {
		jit->users++;
		return jit;
	}
	jit = mem_new(struct jit);
	*jit = (struct jit){ .owner = jits,
			     .pid = pid,
			     .users = 1,
			     .folder = -1,
			     .fd = -1,
			     .born = since,
			     .first_use = since };
	image_init(&jit->image, MODULE_JIT, NAME_JIT, (struct bytes){ 0 });
	map_put_pointer(&jits->by_pid, (uint32_t)pid, jit);
	(jits->origin->live ? find_live_map : find_saved_map)(jit);
	poll_map(jit, clock_now());
	return jit;
}

void jits_disown(struct jits *jits, int32_t pid, uint64_t time)
{
	const struct jit *jit = map_get_pointer(&jits->by_pid, (uint32_t)pid);

	if (jit && jit->first_use < time)
		map_remove(&jits->by_pid, (uint32_t)pid);
}

void jit_release(struct jit *jit)
{
	if (!jit || --jit->users)
		return;
	if (map_get_pointer(&jit->owner->by_pid, (uint32_t)jit->pid) == jit)
		map_remove(&jit->owner->by_pid, (uint32_t)jit->pid);
	fd_close(&jit->fd);
	fd_close(&jit->folder);
	vec_deinit(&jit->unread);
	jitmap_deinit(&jit->map);
	image_deinit(&jit->image);
	free(jit);
}

void jits_deinit(struct jits *jits)
{
	map_deinit(&jits->by_pid);
}
