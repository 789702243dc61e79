#include "record/bpf/filter.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/bpf/refusal.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc

static const struct numbers *target_seeds(const struct target *target)
{
	return target->kind == TARGET_SYSTEM ? &target->bystanders : &target->ids;
}

struct error *filter_configure(struct tracer_config *config, const struct target *target)
{
	static const uint8_t marks[] = {
		[TARGET_COMMAND] = MARK_HELD,
		[TARGET_PROCESSES] = MARK_TRACED,
		[TARGET_THREADS] = MARK_TRACED,
		[TARGET_SYSTEM] = MARK_BYSTANDER,
	};
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace))
		return error_errno(errno, "cannot find the pid namespace in /proc/self/ns/pid");
	config->pid_namespace = namespace.st_ino == INITIAL_PID_NAMESPACE ? 0 : namespace.st_ino;
	config->recorder = getpid();
	config->system_wide = target->kind == TARGET_SYSTEM;
	config->seed_mark = marks[target->kind];
	config->seed_threads = target->kind == TARGET_THREADS;
	config->cgroup = target->cgroup_fd >= 0 ? target->cgroup_id : 0;
	config->some_cpus = target->some_cpus;
	vec_for_each(cpu, &target->cpus)
		if (*cpu < TRACER_MAX_CPUS)
			config->cpus[*cpu].wanted = true;
	return NULL;
}

void filter_prepare(const struct skeleton *bpf, const struct target *target, bool first)
{
	bpf_map__set_max_entries(bpf->seeds, MAX(target_seeds(target)->count, 1));
	bpf_program__set_autoload(bpf->target_seed, first);
	bpf_program__set_autoload(bpf->target_fork, first);
	bpf_program__set_autoload(bpf->target_exec, first && target->kind == TARGET_THREADS);
}

struct error *filter_seed(const struct skeleton *bpf, const struct target *target,
			  const struct tracer_state *state)
{
	uint8_t byte = 1;

	vec_for_each(id, target_seeds(target))
		if (bpf_map_update_elem(bpf_map__fd(bpf->seeds), id, &byte, BPF_ANY))
			return refusal_explain(errno, "list the target");

	struct bpf_link *link = bpf_program__attach(bpf->target_seed);
	int errnum = link ? tasks_iterate(link) : errno;

	bpf_link__destroy(link);
	if (errnum)
		return refusal_explain(errnum, "mark the target's tasks");
	/* Where the target is the system, the recorder itself is marked, as a bystander. */
	if (!state->seeded && target_is_alive(target))
		return refusal_dead("found none of the target's tasks");
	return NULL;
}

int tasks_iterate(const struct bpf_link *link)
{
	AUTO_CLOSE int iterator = bpf_iter_create(bpf_link__fd(link));
	ssize_t got = -1;
	uint8_t byte;

	/* It prints nothing, so one read takes it through every task. */
	while (iterator >= 0 && (got = read(iterator, &byte, 1)) < 0 &&
	       (errno == EAGAIN || errno == EINTR))
		;
	return got < 0 ? errno : 0;
}
