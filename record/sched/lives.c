#include "record/sched/lives.h"

#include "record/argv.h"

/* A status is held below the second in which it was dated. */
#define STATUS_BITS 16
#define STATUS_KEEPS_SECONDS 3

/* Moves what is held for @tid, which may be nothing, to lives->argv. */
static struct bytes release_argv(struct lives *lives, int32_t tid)
{
	AUTO_FREE struct buf *held = map_get_pointer(&lives->argvs, tid);

	buf_deinit(&lives->argv);
	lives->argv = held ? *held : (struct buf){ 0 };
	map_remove(&lives->argvs, tid);
	return buf_bytes(&lives->argv);
}

void lives_take_argv(struct lives *lives, const struct sched_record *record, size_t size,
		     struct raw_event *raw)
{
	struct buf *argv = mem_new(struct buf);

	argv_put(argv, bytes_of(record + 1, size - sizeof(*record)), record->argv.cut);
	release_argv(lives, raw->tid);
	map_put_pointer(&lives->argvs, raw->tid, argv);
	if (!record->argv.late && raw->time > lives->last_exec) {
		raw->type = RAW_NONE;
		return;
	}
	/* The exec took so long that its event has gone. */
	*raw = (struct raw_event){ .type = RAW_COMM,
				   .flags = EVENT_SYNTHESIZED,
				   .pid = raw->pid,
				   .tid = raw->tid,
				   .cpu = raw->cpu,
				   .time = raw->time,
				   .comm = "",
				   .data = release_argv(lives, raw->tid) };
}

void lives_take_status(struct lives *lives, int32_t status, struct raw_event *raw)
{
	map_put(&lives->statuses, raw->tid,
		raw->time / NSEC_PER_SEC << STATUS_BITS | (uint16_t)status);
	raw->type = RAW_NONE;
}

/* An older status is that of the tid's last owner, whose EXIT was lost or came first. */
static void add_status(struct lives *lives, struct raw_event *raw)
{
	uint64_t held = map_get(&lives->statuses, raw->tid);

	if (held && raw->time / NSEC_PER_SEC <= (held >> STATUS_BITS) + STATUS_KEEPS_SECONDS) {
		raw->parts |= PART_RESULT;
		raw->ret = (uint16_t)held;
	}
	map_remove(&lives->statuses, raw->tid);
	release_argv(lives, raw->tid);
}

void lives_amend(struct lives *lives, struct raw_event *raw)
{
	if (raw->untraced)
		return;
	if (raw->type == RAW_COMM && raw->flags & EVENT_EXEC) {
		/* Another capture may have added it. */
		if (!raw->data.size)
			raw->data = release_argv(lives, raw->tid);
		lives->last_exec = MAX(lives->last_exec, raw->time);
	} else if (raw->type == RAW_EXIT) {
		add_status(lives, raw);
	}
}

void lives_deinit(struct lives *lives)
{
	map_for_each(entry, &lives->argvs) {
		buf_deinit(entry->pointer);
		free(entry->pointer);
	}
	map_deinit(&lives->argvs);
	map_deinit(&lives->statuses);
	buf_deinit(&lives->argv);
}
