#include "record/sdt/attach.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/privilege.h"

#define UPROBE_TYPE "/sys/bus/event_source/devices/uprobe/type"
#define UPROBE_SEMAPHORE_SHIFT 32
#define MAX_CLOSERS 64

/* BPF_TRACE_UPROBE_MULTI and its part of union bpf_attr, which older headers do not have. */
#define ATTACH_UPROBE_MULTI 48

struct multi_link_attr {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, unused;
};

static int link_many(int program, const char *path, const struct uprobe *sites, size_t count)
{
	AUTO_FREE uint64_t *columns = mem_zalloc(count, 3 * sizeof(uint64_t));
	const struct multi_link_attr attr = {
		.program = program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)columns,
		.semaphores = (uintptr_t)(columns + count),
		.cookies = (uintptr_t)(columns + 2 * count),
		.count = count,
	};

	for (size_t i = 0; i < count; i++) {
		columns[i] = sites[i].offset;
		columns[count + i] = sites[i].semaphore;
		columns[2 * count + i] = sites[i].cookie;
	}
	return syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

static int link_one(int program, const char *path, uint32_t type, const struct uprobe *site)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = site->semaphore << UPROBE_SEMAPHORE_SHIFT,
		.config1 = (uintptr_t)path,
		.config2 = site->offset,
	};
	/* The event needs a CPU, but its program runs on all. The link keeps the event alive. */
	AUTO_CLOSE int event =
		syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = site->cookie);

	return event < 0 ? -1 : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

/*
 * Probes for uprobe_multi (Linux 6.6) by attaching to a directory: a kernel that supports it fails
 * with EBADF.
 */
static bool kernel_links_many(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing,
					       ARRAY_SIZE(nothing), &options);
	AUTO_CLOSE int link = program < 0 ? -1 : link_many(program, "/", &(struct uprobe){ 0 }, 1);

	return program >= 0 && link < 0 && errno == EBADF;
}

void uprobes_prepare(struct uprobes *uprobes, struct bpf_program *program)
{
	uprobes->many_per_link = kernel_links_many();
	if (uprobes->many_per_link)
		bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
}

static struct error *keep_link(struct uprobes *uprobes, int file, int link)
{
	int errnum = errno;

	if (link >= 0) {
		vec_push(&uprobes->links, (struct uprobe_link){ link, file });
		return NULL;
	}
	if (errnum == EMFILE && !uprobes->many_per_link)
		return error_new("this kernel needs a descriptor for each site; raise ulimit -n");
	if ((errnum == EACCES || errnum == EPERM) && !privilege_has(CAP_SYS_ADMIN))
		return error_new("the kernel allows uprobes only with CAP_SYS_ADMIN; run as root");
	return error_errno(errnum, "the kernel refuses the probe");
}

struct error *uprobes_attach(struct uprobes *uprobes, const struct bpf_program *program, int file,
			     const struct uprobe *sites, size_t count)
{
	AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", file);
	int fd = bpf_program__fd(program);

	if (uprobes->many_per_link)
		return keep_link(uprobes, file, link_many(fd, path, sites, count));

	int64_t type = file_read_number(AT_FDCWD, UPROBE_TYPE, -1);

	if (type < 0)
		return error_new("there is no " UPROBE_TYPE "; that needs CONFIG_UPROBE_EVENTS");
	for (size_t i = 0; i < count; i++)
		TRY(keep_link(uprobes, file, link_one(fd, path, type, &sites[i])));
	return NULL;
}

/* The guard may be detaching them meanwhile. */
bool uprobes_has_file(const struct uprobes *uprobes, int file)
{
	vec_for_each(link, &uprobes->links)
		if (link->file == file && __atomic_load_n(&link->fd, __ATOMIC_RELAXED) >= 0)
			return true;
	return false;
}

struct closing {
	VEC(int) fds;
	size_t next;
};

static void *close_links(void *context)
{
	struct closing *closing = context;
	size_t index;

	while ((index = __atomic_fetch_add(&closing->next, 1, __ATOMIC_RELAXED)) <
	       closing->fds.count)
		close(closing->fds.items[index]);
	return NULL;
}

/* Each close waits for RCU grace periods. Closes in parallel share them, though not on 6.1. */
void uprobes_detach(struct uprobes *uprobes, int file)
{
	struct closing closing = { 0 };
	pthread_t threads[MAX_CLOSERS];
	pthread_attr_t attr;
	size_t count = 0;

	vec_for_each(link, &uprobes->links)
		if (link->fd >= 0 && (file < 0 || link->file == file))
			vec_push(&closing.fds,
				 __atomic_exchange_n(&link->fd, -1, __ATOMIC_RELAXED));
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 * KiB);
	while (count + 1 < MIN(closing.fds.count, MAX_CLOSERS) &&
	       !pthread_create(&threads[count], &attr, close_links, &closing))
		count++;
	pthread_attr_destroy(&attr);
	close_links(&closing);
	while (count)
		pthread_join(threads[--count], NULL);
	vec_deinit(&closing.fds);
}

void uprobes_deinit(struct uprobes *uprobes)
{
	uprobes_detach(uprobes, -1);
	vec_deinit(&uprobes->links);
}
