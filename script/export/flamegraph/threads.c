#include "script/export/flamegraph/threads.h"

#include "format/base/json.h"
#include "script/export/flamegraph/data.h"

static char *name_of(const struct page_threads *threads, const struct run *run,
		     const struct task *task)
{
	if (threads->by_name)
		return mem_strdup(task->comm);
	if (run->number > 1)
		return mem_printf("%s %d/%d in run %u", task->comm, task->pid, task->tid,
				  run->number);
	return mem_printf("%s %d/%d", task->comm, task->pid, task->tid);
}

uint32_t page_threads_of_task(struct page_threads *threads, const struct run *run,
			      const struct task *task)
{
	uint64_t life[] = { run->number, task->serial };
	struct bytes identity =
		threads->by_name ? bytes_of_string(task->comm) : bytes_of(life, sizeof(life));
	bool added;
	uint32_t id = intern_add(&threads->identities, identity, &added);

	if (added)
		vec_push(&threads->names, name_of(threads, run, task));
	return id - 1;
}

uint32_t page_threads_of_event(struct page_threads *threads, const struct event *event)
{
	if (threads->segment != event->segment) {
		threads->segment = event->segment;
		threads->by_task.count = 0;
	}

	uint32_t *known = vec_slot(&threads->by_task, event->task->handle.id);

	if (!*known) {
		uint32_t thread = page_threads_of_task(threads, event->run, event->task);

		free(threads->names.items[thread]);
		threads->names.items[thread] = name_of(threads, event->run, event->task);
		*known = thread + 1;
	}
	return *known - 1;
}

/* The address of the page names a thread, and the kernel may have used a tid twice. */
void page_threads_put(const struct page_threads *threads, struct output *output)
{
	AUTO(intern_deinit) struct intern names = { 0 };
	AUTO_FREE uint32_t *uses = mem_zalloc(threads->names.count + 1, sizeof(*uses));

	buf_putc(json_key(&output->buf, "threads"), '[');
	vec_for_each(name, &threads->names) {
		uint32_t use = ++uses[intern_string(&names, *name)];
		AUTO_FREE char *again = use > 1 ? mem_printf("%s (%u)", *name, use) : NULL;

		data_put_string(data_next_item(output), again ? again : *name);
	}
	buf_putc(&output->buf, ']');
}

void page_threads_deinit(struct page_threads *threads)
{
	intern_deinit(&threads->identities);
	strings_deinit(&threads->names);
	vec_deinit(&threads->by_task);
}
