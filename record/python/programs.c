#include "record/python/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/bpf/embedded.h"

#define IMAGES_MAX_COUNT 2048
#define RING_MIN_BYTES (2 * MiB)
#define RING_BYTES_PER_CPU (256 * KiB)

void python_programs_init(struct python_programs *programs)
{
	*programs = (struct python_programs){ .poll_fd = epoll_create1(EPOLL_CLOEXEC),
					      .python_images = -1,
					      .python_state = -1,
					      .python_ring = -1,
					      .stub = -1,
					      .jump_table = -1 };
}

#define CLOSE_MAP(name) fd_close(&programs->name);

void python_programs_deinit(struct python_programs *programs)
{
	bpf_object__close(programs->sampler);
	ring_unmap(&programs->ring);
	if (programs->state)
		munmap(programs->state, sizeof(*programs->state));
	PYTHON_MAPS(CLOSE_MAP)
	fd_close(&programs->poll_fd);
	fd_close(&programs->stub);
	fd_close(&programs->jump_table);
	vec_deinit(&programs->counters);
}

/* Maps. */

static int create_state(struct python_programs *programs)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);

	programs->python_state = bpf_map_create(BPF_MAP_TYPE_ARRAY, "python_state", sizeof(__u32),
						sizeof(struct python_state), 1, &options);
	if (programs->python_state < 0)
		return errno;

	struct python_state *state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED,
					  programs->python_state, 0);

	if (state == MAP_FAILED)
		return errno;
	programs->state = state;
	/* So that one program cannot aim for the code ids of another. */
	return getrandom(&state->seed, sizeof(state->seed), GRND_INSECURE) < 0 ? errno : 0;
}

static int create_ring(struct python_programs *programs)
{
	struct epoll_event readable = { .events = EPOLLIN };
	size_t size = RING_MIN_BYTES;

	while (size < RING_BYTES_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN))
		size *= 2;
	programs->python_ring =
		bpf_map_create(BPF_MAP_TYPE_RINGBUF, "python_ring", 0, 0, size, NULL);
	if (programs->python_ring < 0 ||
	    epoll_ctl(programs->poll_fd, EPOLL_CTL_ADD, programs->python_ring, &readable))
		return errno;
	return ring_map(&programs->ring, programs->python_ring, size);
}

int python_programs_create_maps(struct python_programs *programs)
{
	if (programs->has_maps)
		return 0;
	programs->python_images =
		bpf_map_create(BPF_MAP_TYPE_LRU_HASH, "python_images", sizeof(struct python_image),
			       sizeof(struct python_interpreter), IMAGES_MAX_COUNT, NULL);

	int errnum = programs->python_images < 0 ? errno : create_state(programs);

	if (!errnum)
		errnum = create_ring(programs);
	programs->has_maps = !errnum;
	return errnum;
}

#define SHARE_MAP(name)                                                                  \
	if (!errnum)                                                                     \
		errnum = -bpf_map__reuse_fd(bpf_object__find_map_by_name(object, #name), \
					    programs->name);

int python_programs_share(struct python_programs *programs, struct bpf_object *object)
{
	int errnum = python_programs_create_maps(programs);

	PYTHON_MAPS(SHARE_MAP)
	return errnum;
}

#define OMIT_MAP(name) bpf_map__set_autocreate(bpf_object__find_map_by_name(object, #name), false);

void python_programs_omit(struct bpf_object *object)
{
	PYTHON_MAPS(OMIT_MAP)
}

/* Counters. */

/* bpf_tail_call(context, &jump_table, 0); return 1. As instructions, it needs no ELF and no BTF. */
static int load_stub(struct python_programs *programs)
{
	if (programs->stub >= 0)
		return 0;
	programs->jump_table = bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "python_jump", sizeof(__u32),
					      sizeof(__u32), 1, NULL);
	if (programs->jump_table < 0)
		return errno;

	const uint8_t load_wide = BPF_LD | BPF_DW, set = BPF_ALU64 | BPF_MOV;
	const struct bpf_insn code[] = {
		{ .code = load_wide,
		  .dst_reg = BPF_REG_2,
		  .src_reg = BPF_PSEUDO_MAP_FD,
		  .imm = programs->jump_table },
		{ 0 },
		{ .code = set, .dst_reg = BPF_REG_3, .imm = 0 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call },
		{ .code = set, .dst_reg = BPF_REG_0, .imm = 1 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	programs->stub = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "python_stub", "GPL", code,
				       ARRAY_SIZE(code), NULL);
	return programs->stub < 0 ? errno : 0;
}

static int attach_stub(struct python_programs *programs)
{
	int errnum = load_stub(programs);

	vec_for_each(fd, &programs->counters)
		if (!errnum && ioctl(*fd, PERF_EVENT_IOC_SET_BPF, programs->stub))
			errnum = errno;
	programs->counters.count = 0;
	return errnum;
}

int python_programs_add_counter(struct python_programs *programs, int fd, bool inherited)
{
	vec_push(&programs->counters, fd);
	return inherited || programs->sampler ? attach_stub(programs) : 0;
}

int python_programs_load_sampler(struct python_programs *programs)
{
	if (programs->sampler)
		return 0;
	programs->sampler = python_object_open();

	int errnum = programs->sampler ? python_programs_share(programs, programs->sampler) : errno;

	if (!errnum)
		errnum = -bpf_object__load(programs->sampler);
	if (!errnum)
		errnum = attach_stub(programs);
	if (errnum)
		return errnum;

	const int zero = 0,
		  program = bpf_program__fd(bpf_object__next_program(programs->sampler, NULL));

	return -bpf_map_update_elem(programs->jump_table, &zero, &program, BPF_ANY);
}
