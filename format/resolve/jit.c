#include "format/resolve/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/resolve/fingerprint.h"
#include "format/resolve/locate.h"
#include "format/resolve/unwind.h"
#include "format/symbols/jitmap.h"
#include "format/symbols/lines.h"

#define MAP_MAX_SIZE (256 * MiB)
#define READ_STEP (256 * KiB)
#define TAIL_SIZE 64
#define GROWTH_MAX_COUNT 1024
/* The addresses of JIT code never stop changing, so its sites are dropped from time to time. */
#define VIEW_MAX_SITES 65536

#define POLL_INTERVAL (5 * NSEC_PER_MSEC)
#define ABSENT_POLL_INTERVAL (100 * NSEC_PER_MSEC)
/* Timestamps of files and of process starts are this coarse. */
#define TICK (10 * NSEC_PER_MSEC)

struct growth {
	uint64_t size;
	struct time_span written;
};

struct jit {
	struct module module;
	struct jits *owner;
	int32_t pid;
	uint32_t users;

	struct jit_place place;
	char name[32];
	uint64_t first_use; /* the time of the event that it was made for */

	int fd;
	struct stat status; /* at the last poll */
	uint64_t polled;
	VEC(struct growth) unread;

	struct jit_view *view; /* the current one, or NULL */
	pthread_mutex_t lock;  /* for @map, and for adding to the sites of a view */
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

static void skip_to(struct jit *jit, uint64_t offset)
{
	const size_t size = MIN(offset, TAIL_SIZE);

	jit->offset = pread(jit->fd, jit->tail, size, offset - size) == (ssize_t)size ? offset : 0;
}

static void open_map(struct jit *jit)
{
	AUTO_CLOSE int fd = file_open_regular(jit->place.folder, jit->name, O_NOFOLLOW);
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		if (errno != ENOENT)
			complain(jit, errno == EACCES ? "it cannot be read" :
							"it is not a regular file");
		return;
	}
	if ((status.st_uid && status.st_uid != jit->place.uid) || status.st_nlink > 1) {
		complain(jit, "it belongs to another user, or has another name too");
		return;
	}
	fd_close(&jit->fd);
	jit->fd = fd_take(&fd);
	jit->status = (struct stat){ .st_ino = status.st_ino };
	jit->unread.count = jit->offset = 0;
	/* Left by an earlier process with the same pid. */
	if (file_time(status.st_mtim) + 2 * TICK < jit->place.born) {
		skip_to(jit, status.st_size);
		jit->status = status;
	}
}

static void note_growth(struct jit *jit, const struct stat *status)
{
	const uint64_t by = MIN(add_saturating(file_time(status->st_mtim), TICK), clock_now());
	struct growth growth = { status->st_size, { jit->polled, MAX(by, jit->polled) } };

	if (jit->place.saved)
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

	if (jit->place.folder < 0)
		return;
	if (!fstatat(jit->place.folder, jit->name, &status, AT_SYMLINK_NOFOLLOW) &&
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
	if (!jits->by_pid.count)
		return;

	const uint64_t now = clock_now();

	if (now < jits->next_poll)
		return;
	jits->next_poll = now + POLL_INTERVAL;
	map_for_each(entry, &jits->by_pid) {
		struct jit *jit = entry->pointer;

		if (jit->place.saved)
			break;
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

		pthread_mutex_lock(&jit->lock);

		size_t used = jitmap_add(&jit->map, bytes_of(room, MAX(count, 0)), growth->written);

		pthread_mutex_unlock(&jit->lock);
		if (!used && count < (ssize_t)READ_STEP)
			break; /* the line is not finished yet */
		jit->offset += used ?: READ_STEP;
		jit->total += used ?: READ_STEP;
	}
}

/* A sparse file costs its owner nothing, and reading it would hold up every other event. */
static bool is_worth_reading(const struct jit *jit)
{
	uint64_t size = jit->status.st_size, unread = size - MIN(size, jit->offset);

	return unread < MAP_MAX_SIZE && file_has_data(jit->fd, (unread - MIN(unread, MiB)) / 2);
}

static void read_lines(struct jit *jit)
{
	AUTO_FREE uint8_t *room = mem_alloc(READ_STEP);

	if (was_written_anew(jit))
		jit->offset = 0;
	if (!is_worth_reading(jit))
		jit->total = MAP_MAX_SIZE;
	vec_for_each(growth, &jit->unread)
		read_growth(jit, growth, room);
	jit->unread.count = 0;
	skip_to(jit, jit->offset);

	/* The lines that were not read may have replaced any of the others. */
	if (jit->total >= MAP_MAX_SIZE || jit->map.entries.count >= JITMAP_MAX_ENTRIES) {
		complain(jit, "it is too large, or mostly holes");
		fd_close(&jit->fd);
		fd_close(&jit->place.folder);
		pthread_mutex_lock(&jit->lock);
		jitmap_deinit(&jit->map);
		pthread_mutex_unlock(&jit->lock);
	} else if (jit->place.saved) {
		warner_say(&jit->owner->origin->warner,
			   "names of JIT code come from /tmp/%s, which may be of another run",
			   jit->name);
	}
}

static void view_drop(struct jit_view *view)
{
	if (!view || --view->users)
		return;
	site_store_deinit(&view->sites.store);
	free(view);
}

struct jit_view *jit_view(struct jit *jit)
{
	if (jit->unread.count) {
		read_lines(jit);
		view_drop(take(jit->view));
	}
	if (jit->view && jit->view->sites.count > VIEW_MAX_SITES)
		view_drop(take(jit->view));
	if (!jit->view) {
		jit->view = mem_new(struct jit_view);
		jit->view->users = 1;
		jit->view->jit = jit;
	}
	return jit->view;
}

void jit_view_hold(struct jit_view *view)
{
	if (!view)
		return;
	view->users++;
	view->jit->users++;
}

void jit_view_release(struct jit_view *view)
{
	struct jit *jit = view ? view->jit : NULL;

	view_drop(view);
	jit_release(jit);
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

static struct site *make_site(const struct jit *jit, struct site_store *store, uint64_t address,
			      bool is_return, const struct symtab_entry *entry)
{
	struct site *site = site_create(store, &jit->module, address, is_return, entry);
	/* Its frame is not there yet at the first instruction, nor any more at a final return. */
	const bool at_edge = entry && !is_return &&
			     (address == entry->start || address == entry->start + entry->size - 1);

	/* The map's own copy of the name may be freed first. */
	if (entry)
		site->mangled = site->frame.symbol->name;
	site->way = at_edge ? WAY_CALL : WAY_FRAME_POINTER;
	if (!at_edge)
		route_frameless(site, jit->owner->origin->arch, entry);
	return site;
}

const struct site *jit_site(struct jit_view *view, uint64_t address, bool is_return, uint64_t time,
			    struct site_store *scratch)
{
	const struct site *known = site_table_find(&view->sites, address, is_return);
	struct jit *jit = view->jit;
	bool settled;

	/* A saved map has no times: all of it is from around any moment. */
	if (jit->place.saved)
		time = 1;
	if (known && known->since <= time)
		return known;
	pthread_mutex_lock(&jit->lock);

	const struct symtab_entry *entry =
		jitmap_find(&jit->map, address - is_return, time, &settled);
	const bool shared =
		(settled || jit->place.saved) && !site_table_find(&view->sites, address, is_return);
	struct site *site =
		make_site(jit, shared ? &view->sites.store : scratch, address, is_return, entry);

	site->since = time;
	if (shared)
		site_table_add(&view->sites, site);
	pthread_mutex_unlock(&jit->lock);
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
	*jit = (struct jit){ .module = { .kind = MODULE_JIT, .path = NAME_JIT },
			     .owner = jits,
			     .pid = pid,
			     .users = 1,
			     .place = { .folder = -1, .pid = pid, .uid = geteuid(), .born = since },
			     .fd = -1,
			     .first_use = since };
	pthread_mutex_init(&jit->lock, NULL);
	map_put_pointer(&jits->by_pid, (uint32_t)pid, jit);
	jits->origin->system->find_jit_map(jits->origin, pid, &jit->place);
	snprintf(jit->name, sizeof(jit->name), "perf-%d.map", jit->place.pid);
	jit->module.flags = jit->place.saved ? MODULE_UNVERIFIED : 0;
	module_seal(&jit->module, jits->origin->seed);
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
	fd_close(&jit->place.folder);
	vec_deinit(&jit->unread);
	jitmap_deinit(&jit->map);
	view_drop(jit->view);
	pthread_mutex_destroy(&jit->lock);
	free(jit);
}

void jits_deinit(struct jits *jits)
{
	map_deinit(&jits->by_pid);
}
