#include "format/resolve/jit.h"

#include <unistd.h>

#include "format/base/io.h"
#include "format/resolve/fingerprint.h"
#include "format/resolve/jitfile.h"
#include "format/resolve/jitruntime.h"
#include "format/symbols/demangle.h"

/* The addresses of JIT code never stop changing, so its sites are dropped from time to time. */
#define VIEW_MAX_SITES 65536
#define AWAITED_MAX_COUNT (1 << 20)
/* Of those whose events are in finished files. A later file can name them for a series. */
#define AWAITED_OLD_MAX_COUNT 65536
#define HERITAGE_MAX_DEPTH 16

#define POLL_INTERVAL (5 * NSEC_PER_MSEC)
#define ABSENT_POLL_INTERVAL (100 * NSEC_PER_MSEC)
/* A map that comes this long after a sample may well describe other code at its address. */
#define DOUBTFUL_DELAY (10 * NSEC_PER_SEC)
/* A key stands for this long, or for this part of a process's time so far if that is more. */
#define KEY_MIN_LIFE (20 * NSEC_PER_MSEC)
#define KEY_LIFE_DIVISOR 16
/* A runtime leaves some stubs nameless whatever its flags. One site in this many is more. */
#define NAMELESS_TOLERANCE 10

/* An address that had no name when events from @first to @last were resolved. */
struct awaited {
	uint64_t key, address;
	uint64_t first, last;
};

struct jit {
	struct module module;
	struct jits *owner;
	LIST_ENTRY(jit) link;
	int32_t pid;
	uint32_t users;
	uint64_t first_use;   /* the time of the event that it was made for */
	uint64_t first_event; /* of those that it has had a view for */
	bool disowned;	      /* a map with its pid would now be another process's */

	struct jit_place place;
	struct jit_file map, dump;
	const struct jit_runtime *runtime; /* NULL if not known */
	struct jit_view *view;		   /* the current one, or NULL */

	/* Of the views that are gone. */
	VEC(struct awaited) awaited;
	size_t site_count;
};

struct jit_heritage {
	uint32_t users, depth;
	struct jit *jit;
	uint64_t forked;
	struct jit_heritage *older; /* what @jit's process has inherited itself; or NULL */
};

struct jit_view {
	uint64_t serial;
	uint32_t users;
	struct jit *jit;
	struct jit_heritage *heritage;
	struct module unnamed;		/* of the frames that may get a late name */
	bool defers;			/* all do, since the dump lags and may be out of date */
	uint64_t first_time, last_time; /* of its events */

	pthread_mutex_t lock; /* for the rest, but for look-ups in @sites */
	struct site_table sites;
	VEC(struct awaited) awaited;
};

/* Files. */

static void poll_files(struct jit *jit, uint64_t now)
{
	if (!jit->disowned)
		jit_file_poll(&jit->map, now);
	jit_file_poll(&jit->dump, now);
}

/* Most processes never write a map, and those that do begin soon after they map their code. */
static uint64_t absent_interval(const struct jit *jit, uint64_t now)
{
	return MIN((now - MIN(jit->first_use, now)) / 8, ABSENT_POLL_INTERVAL);
}

void jits_poll(struct jits *jits)
{
	if (!jits->by_pid.count || jits->next_poll == UINT64_MAX)
		return;

	const uint64_t now = clock_now();

	if (now < jits->next_poll)
		return;
	jits->next_poll = now + POLL_INTERVAL;
	jits->is_urgent = false;
	map_for_each(entry, &jits->by_pid) {
		struct jit *jit = entry->pointer;

		if (jit->place.saved) {
			jits->next_poll = UINT64_MAX;
			break;
		}
		if (jit->map.fd >= 0 || jit->dump.fd >= 0 ||
		    now - jit->map.polled >= absent_interval(jit, now))
			poll_files(jit, now);
		jits->is_urgent |= jit->map.fd >= 0 || jit->dump.fd >= 0 ||
				   absent_interval(jit, now) < ABSENT_POLL_INTERVAL;
	}
}

void jit_add_dump(struct jit *jit, const struct raw_event *raw)
{
	/* /proc also shows a process the mapping that it has from its parent. */
	if (!(raw->flags & EVENT_SYNTHESIZED) || jitdump_pid_in(raw->mmap.path) == jit->place.pid)
		jit_file_open_dump(&jit->dump, raw->pid, &raw->mmap);
}

static void view_drop(struct jit_view *view);

/* Reads what is new in the files, which outdates the current view. */
static void catch_up(struct jit *jit)
{
	if (!jit->map.unread.count && !jit->dump.unread.count)
		return;
	pthread_rwlock_wrlock(&jit->owner->lock);
	jit_file_read(&jit->map);
	jit_file_read(&jit->dump);
	pthread_rwlock_unlock(&jit->owner->lock);
	view_drop(take(jit->view));
}

/* Look-ups, with the lock of the jits held or on the tracking thread. */

struct match {
	const struct jit_entry *entry; /* NULL if nothing was there, or if that cannot be told */
	bool settled;		       /* later times have the same answer */
};

static struct match find_in(const struct jit_file *file, uint64_t address, uint64_t time)
{
	struct match match;
	const struct symtab_entry *symbol =
		jitmap_find(&file->symbols, address, time, &match.settled);

	match.entry = symbol ? container_of(symbol, struct jit_entry, symbol) : NULL;
	return match;
}

/* A dump knows more than a map, except after its last record. */
static struct match find_own(const struct jit *jit, uint64_t address, uint64_t time)
{
	const struct match dumped = find_in(&jit->dump, address, time);

	if (dumped.entry && !jit_file_lags(&jit->dump, time))
		return dumped;

	struct match mapped = find_in(&jit->map, address, time);

	mapped.entry = mapped.entry ? mapped.entry : dumped.entry;
	mapped.settled &= dumped.settled;
	return mapped;
}

static bool was_written_by(const struct jit_entry *entry, uint64_t time)
{
	return entry && entry->written.after <= time;
}

/* What a parent names after the fork may be code that its child does not have. */
static struct match find(const struct jit_view *view, uint64_t address, uint64_t time)
{
	struct match match = find_own(view->jit, address, time);

	if (was_written_by(match.entry, time) || (!match.entry && !match.settled))
		return match;
	for (const struct jit_heritage *from = view->heritage; from; from = from->older) {
		const struct jit_entry *entry = find_own(from->jit, address, from->forked).entry;

		if (was_written_by(entry, from->forked))
			return (struct match){ entry, match.settled };
	}
	return match;
}

/* Views. */

static void view_drop(struct jit_view *view)
{
	if (!view || --view->users)
		return;

	struct jit *jit = view->jit;

	jit->site_count += view->sites.count;
	vec_for_each(awaited, &view->awaited) {
		awaited->last = MAX(awaited->first, view->last_time);
		if (jit->awaited.count < AWAITED_MAX_COUNT)
			vec_push(&jit->awaited, *awaited);
	}
	vec_deinit(&view->awaited);
	site_store_deinit(&view->sites.store);
	pthread_mutex_destroy(&view->lock);
	jit_heritage_release(view->heritage);
	free(view);
}

/* Whether late names are likely enough for the reader of a live pipe to wait for them. */
static bool expects_late_names(const struct jit *jit)
{
	if (jit->owner->origin->run->flags & RUN_SYSTEM_WIDE)
		return false;
	if (jit->dump.fd >= 0)
		return true;
	return jit->runtime ? jit->runtime->names_late : jit->map.fd < 0;
}

static struct jit_view *view_create(struct jit *jit, struct jit_heritage *heritage)
{
	struct jit_view *view = mem_new(struct jit_view);

	*view = (struct jit_view){
		.serial = ++jit->owner->last_view,
		.users = 1,
		.jit = jit,
		.heritage = heritage,
		.unnamed = jit->module,
	};
	pthread_mutex_init(&view->lock, NULL);
	if (heritage)
		heritage->users++;
	if (!jit->place.saved) {
		view->unnamed.late_key = ++jit->owner->last_key;
		view->unnamed.flags |= expects_late_names(jit) ? MODULE_NAMES_EXPECTED : 0;
		view->unnamed.handle.id =
			fingerprint(jit->module.handle.id, view->unnamed.late_key);
	}
	return view;
}

/*
 * An address has one late name for each key, and a dump can tell what was there at any time. So
 * keys are changed now and then, which costs some sharing of stacks.
 */
static bool has_outlived_key(const struct jit_view *view, uint64_t time)
{
	const struct jit *jit = view->jit;
	const uint64_t age = view->first_time - MIN(view->first_time, jit->first_event);

	return jit->dump.fd >= 0 && view->unnamed.late_key &&
	       time > view->first_time + MAX(age / KEY_LIFE_DIVISOR, KEY_MIN_LIFE);
}

struct jit_view *jit_view(struct jit *jit, struct jit_heritage *heritage, const struct space *space,
			  uint64_t time)
{
	if (!jit->view || jit->view->heritage != heritage)
		for (struct jit_heritage *from = heritage; from; from = from->older)
			catch_up(from->jit);
	catch_up(jit);

	const bool defers = jit_file_lags(&jit->dump, time);
	const struct jit_view *view = jit->view;

	if (view && (view->sites.count > VIEW_MAX_SITES || view->heritage != heritage ||
		     (defers && !view->defers) || has_outlived_key(view, time)))
		view_drop(take(jit->view));
	if (!jit->view) {
		jit->runtime = jit->runtime ? jit->runtime : jit_runtime_in(space);
		jit->view = view_create(jit, heritage);
		jit->view->defers = defers;
		jit->view->first_time = time;
		jit->first_event = jit->first_event ? jit->first_event : time;
	}
	jit->view->last_time = MAX(jit->view->last_time, time);
	return jit->view;
}

uint64_t jit_view_serial(const struct jit_view *view)
{
	return view ? view->serial : 0;
}

bool jit_view_is_dated(const struct jit_view *view)
{
	return view && (!view->jit->place.saved || view->jit->dump.symbols.entries.count);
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

/* Sites. */

/* JIT code is taken to keep frame pointers, but for what the processor has a rule for. */
void jit_route(struct site *site, const struct arch *arch)
{
	const struct frame *frame = &site->frame;
	const struct symbol *symbol = frame->symbol;

	site->way = WAY_FRAME_POINTER;
	if (!symbol)
		return;
	/* Its frame is not there yet at the first instruction, nor any more at a final return. */
	if (!frame->is_return &&
	    (frame->offset == symbol->start || frame->offset == symbol->start + symbol->size - 1)) {
		site->way = WAY_CALL;
		return;
	}
	site->rule = arch && arch->jit_rule ? arch->jit_rule(symbol->name, symbol->size) : NULL;
	if (!site->rule)
		return;
	site->way = WAY_RULE;
	/* A frame-pointer chain misses its caller, which is better than ending at each of them. */
	site->frame_pointer = FP_OWN_FRAME;
}

static const struct source_trail *make_trail(struct arena *arena, const struct jit_line *line)
{
	if (!line)
		return NULL;

	struct source_trail *trail = arena_alloc(arena, sizeof(*trail) + sizeof(*trail->steps));

	trail->count = 1;
	trail->steps[0] = (struct source_step){ .file = arena_strdup(arena, line->file),
						.line = line->number };
	return trail;
}

const struct site *jit_site(struct jit_view *view, uint64_t address, bool is_return, uint64_t time,
			    struct site_store *scratch)
{
	const struct site *known = site_table_find(&view->sites, address, is_return);
	const uint64_t inside = address - is_return;
	struct jit *jit = view->jit;

	if (known && (known->since <= time || view->defers))
		return known;
	pthread_mutex_lock(&view->lock);
	pthread_rwlock_rdlock(&jit->owner->lock);

	const struct match match =
		view->defers ? (struct match){ .settled = true } : find(view, inside, time);
	const bool awaits = !match.entry && match.settled;
	const bool shared = match.settled && !site_table_find(&view->sites, address, is_return);
	struct site_store *store = shared ? &view->sites.store : scratch;
	struct site *site = site_create(store, awaits ? &view->unnamed : &jit->module, address,
					is_return, match.entry ? &match.entry->symbol : NULL);

	/* The file's own copies of the strings may be freed first. */
	if (match.entry) {
		site->mangled = site->frame.symbol ? site->frame.symbol->name : NULL;
		site->frame.trail = make_trail(&store->arena, jit_entry_line(match.entry, inside));
	}
	pthread_rwlock_unlock(&jit->owner->lock);
	jit_route(site, jit->owner->origin->arch);
	/* A saved map has no times: all of it is from around any moment. */
	site->since = awaits || (match.entry && match.entry->written.by == UINT64_MAX) ? 0 : time;
	if (shared && awaits)
		vec_push(&view->awaited,
			 (struct awaited){ view->unnamed.late_key, inside, time, 0 });
	if (shared)
		site_table_add(&view->sites, site);
	pthread_mutex_unlock(&view->lock);
	return site;
}

/* Late names. */

/* @names has the demangled name of each entry that has been added. */
static void add_late_name(struct jits *jits, struct map *names, const struct awaited *awaited,
			  const struct jit_entry *entry)
{
	const struct jit_line *line = jit_entry_line(entry, awaited->address);
	const char *name = map_get_pointer(names, (uintptr_t)entry);

	if (!name) {
		AUTO_BUF struct buf plain = { 0 };

		demangle(&plain, entry->symbol.name);
		name = arena_string(&jits->late_texts, buf_bytes(&plain));
		map_put_pointer(names, (uintptr_t)entry, name);
	}
	vec_push(&jits->late,
		 (struct late_name){ .key = awaited->key,
				     .address = awaited->address,
				     .start = entry->symbol.start,
				     .size = entry->symbol.size,
				     .name = name,
				     .file = line ? arena_strdup(&jits->late_texts, line->file) :
						    NULL,
				     .line = line ? line->number : 0 });
}

static void settle(struct jit *jit, uint64_t since)
{
	const struct warner *warner = &jit->owner->origin->warner;
	AUTO(map_deinit) struct map names = { 0 };
	size_t nameless = 0, kept = 0;
	const bool final = since == UINT64_MAX;
	bool doubtful = false;

	view_drop(take(jit->view));
	if (!jit->awaited.count)
		return;
	poll_files(jit, clock_now());
	catch_up(jit);
	vec_for_each(awaited, &jit->awaited) {
		const struct jit_entry *first =
			find_own(jit, awaited->address, awaited->first).entry;
		const struct jit_entry *last = find_own(jit, awaited->address, awaited->last).entry;

		nameless += !first && !last;
		if (!first && !last && !final &&
		    (awaited->last >= since || kept < AWAITED_OLD_MAX_COUNT))
			jit->awaited.items[kept++] = *awaited;
		if (!awaited->key || !first || !last ||
		    strcmp(first->symbol.name, last->symbol.name) != 0)
			continue;
		add_late_name(jit->owner, &names, awaited, first);
		doubtful |= first->written.after > awaited->first + DOUBTFUL_DELAY;
	}
	if (doubtful)
		warner_say(
			warner,
			"some JIT code is named by a perf map that was written over 10 s later; code that had been replaced by then has the name of its successor");
	if (jit->runtime && (final || !jit->runtime->names_late) &&
	    nameless * NAMELESS_TOLERANCE > jit->site_count)
		warner_say(warner, "%s", jit->runtime->advice);
	jit->awaited.count = kept;
	if (!kept)
		jit->site_count = 0;
}

void jits_settle(struct jits *jits, uint64_t since)
{
	/* Dropping a view can release other jits, and in damaged input its own. */
	for (struct jit *jit = LIST_FIRST(&jits->all), *next; jit; jit = next) {
		jit->users++;
		settle(jit, since);
		next = LIST_NEXT(jit, link);
		jit_release(jit);
	}
}

static int compare_late_names(const void *left, const void *right)
{
	const struct late_name *a = left, *b = right;

	return a->key == b->key ? COMPARE(a->address, b->address) : COMPARE(a->key, b->key);
}

struct error *jits_store_late_names(struct jits *jits, struct event_sink *sink)
{
	struct error *error = NULL;

	vec_sort(&jits->late, compare_late_names);
	if (jits->late.count && sink->ops->add_names)
		error = sink->ops->add_names(sink, jits->late.items, jits->late.count);
	vec_deinit(&jits->late);
	arena_deinit(&jits->late_texts);
	return error;
}

/* Lives. */

struct jit_heritage *jit_bequeath(struct jit *jit, struct jit_heritage *heritage, uint64_t time)
{
	if (jit)
		poll_files(jit, clock_now());
	/* A parent that has named nothing so far has nothing of its own to leave. */
	if (!jit || (jit->map.fd < 0 && jit->dump.fd < 0)) {
		if (heritage)
			heritage->users++;
		return heritage;
	}

	struct jit_heritage *made = mem_new(struct jit_heritage);

	*made = (struct jit_heritage){ .users = 1, .jit = jit, .forked = time };
	jit->users++;
	if (heritage && heritage->depth < HERITAGE_MAX_DEPTH) {
		made->older = heritage;
		made->depth = heritage->depth + 1;
		heritage->users++;
	}
	return made;
}

void jit_heritage_release(struct jit_heritage *heritage)
{
	while (heritage && !--heritage->users) {
		struct jit_heritage *older = heritage->older;

		jit_release(heritage->jit);
		free(heritage);
		heritage = older;
	}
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
			     .map = { jits->origin, &jit->place, .fd = -1 },
			     .dump = { jits->origin, &jit->place, .is_dump = true, .fd = -1 },
			     .first_use = since };
	map_put_pointer(&jits->by_pid, (uint32_t)pid, jit);
	LIST_INSERT_HEAD(&jits->all, jit, link);
	jits->origin->system->find_jit_map(jits->origin, pid, &jit->place);
	jit->map.path = mem_printf("/tmp/perf-%d.map", jit->place.pid);
	jit->module.flags = jit->place.saved ? MODULE_UNVERIFIED : 0;
	module_seal(&jit->module, jits->origin->seed);
	poll_files(jit, clock_now());
	return jit;
}

void jits_disown(struct jits *jits, int32_t pid, uint64_t time)
{
	struct jit *jit = map_get_pointer(&jits->by_pid, (uint32_t)pid);

	if (!jit || jit->first_use >= time)
		return;
	jit->disowned = true;
	map_remove(&jits->by_pid, (uint32_t)pid);
}

void jit_release(struct jit *jit)
{
	if (!jit || --jit->users)
		return;
	settle(jit, UINT64_MAX);
	if (!jit->disowned)
		map_remove(&jit->owner->by_pid, (uint32_t)jit->pid);
	LIST_REMOVE(jit, link);
	jit_file_deinit(&jit->map);
	jit_file_deinit(&jit->dump);
	fd_close(&jit->place.folder);
	vec_deinit(&jit->awaited);
	free(jit);
}

void jits_init(struct jits *jits, const struct origin *origin)
{
	*jits = (struct jits){ .origin = origin };
	pthread_rwlock_init(&jits->lock, NULL);
}

void jits_deinit(struct jits *jits)
{
	jits_settle(jits, UINT64_MAX);
	map_deinit(&jits->by_pid);
	vec_deinit(&jits->late);
	arena_deinit(&jits->late_texts);
	pthread_rwlock_destroy(&jits->lock);
}
