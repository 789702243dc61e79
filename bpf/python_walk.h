/*
 * Reads a thread's CPython frames out of its memory, for an event of any kind.
 *
 * The recorder finds interpreters among the mappings, and describes each in python_images. The walk
 * looks for the thread's state in the interpreter's list, which needs neither the GIL nor any
 * knowledge of the C library, and follows its frames.
 *
 * Code objects and their strings are freed and their addresses used again, so an address says
 * nothing about a name. A frame is known by a hash of its code's name, file and line table, read
 * anew in each walk. The first walk that meets a hash sends that content to the recorder.
 *
 * Loops go through bpf_loop() and keep their variables in struct python_work, so the verifier
 * checks each body once.
 */
#pragma once

#include "bpf/kernel.h"
#include "bpf/python.h"
#include "bpf/shared.h"

/* Offsets that all supported versions have in common. */
#define PY_OBJECT_SIZE 16 /* of bytes, str and code */
#define PY_BYTES_DATA 32
#define PY_THREAD_NEXT 8
#define PY_FRAME_INSTRUCTION 56
#define PY_CODE_FILENAME 112
#define PY_CODE_QUALNAME 128
#define PY_CODE_LINETABLE 136

#define PY_STR_COMPACT 0x20
#define PY_STR_ASCII 0x40
#define PY_OWNED_BY_GENERATOR 1
#define PY_OWNED_BY_C 3 /* and above: an entry frame, which lies on the C stack */

#define PYTHON_MAX_THREADS 8192
#define PYTHON_HINT_AFTER 8 /* steps of the search */
#define PYTHON_MAX_NAME_BYTES 4096
#define PYTHON_MAX_TCB_BYTES 4096
#define PYTHON_NUDGE_INTERVAL 1000000 /* nanoseconds */
#define PYTHON_WAKE_BYTES (256 << 10)

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct python_image);
	__type(value, struct python_interpreter);
} python_images SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct python_state);
} python_state SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} python_ring SEC(".maps");

struct python_walk {
	struct python_work *work;
	struct python_state *state;
	struct task_struct *other; /* NULL for the current task */
	bool sleeps;		   /* to read its memory; always known to the compiler */
};

/*
 * The verifier refuses a function that could call a sleeping helper in a program that cannot sleep.
 * So each loop's body is compiled twice, and python_loop() refers to only one of the two.
 */
#define PYTHON_STEP(name)                                                                          \
	static __always_inline long name(__u32 index, const struct python_walk *walk);             \
	static long name##_current(__u32 index, const struct python_walk *walk)                    \
	{                                                                                          \
		return name(index, &(struct python_walk){ walk->work, walk->state, NULL, false }); \
	}                                                                                          \
	static long name##_other(__u32 index, const struct python_walk *walk)                      \
	{                                                                                          \
		return name(index,                                                                 \
			    &(struct python_walk){ walk->work, walk->state, walk->other, true });  \
	}                                                                                          \
	static __always_inline long name(__u32 index, const struct python_walk *walk)

#define python_loop(walk, most, name)                                                     \
	({                                                                                \
		struct python_walk copy = *(walk);                                        \
                                                                                          \
		bpf_loop(most, (walk)->sleeps ? name##_other : name##_current, &copy, 0); \
	})

static __always_inline long python_read(const struct python_walk *walk, void *to, __u32 size,
					__u64 address)
{
	if (walk->sleeps)
		return bpf_copy_from_user_task(to, size, (void *)address, walk->other, 0);
	return bpf_probe_read_user(to, size, (void *)address);
}

/* 0 if it cannot be read. */
static __always_inline __u64 python_word(const struct python_walk *walk, __u64 address)
{
	__u64 word = 0;

	python_read(walk, &word, sizeof(word), address);
	return word;
}

/* The member of @type at @offset in the array @copy. */
#define python_member(type, copy, offset)               \
	({                                              \
		__u64 at = (offset);                    \
                                                        \
		clamp(at, sizeof(copy) - sizeof(type)); \
		*(type *)((copy) + at);                 \
	})

static __always_inline bool python_send(void *record, __u64 size)
{
	bool filling = bpf_ringbuf_query(&python_ring, BPF_RB_AVAIL_DATA) > PYTHON_WAKE_BYTES;

	return !bpf_ringbuf_output(&python_ring, record, size,
				   filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Code objects. */

static __always_inline __u64 python_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* Global, so that the verifier goes through its loop once. */
__noinline int python_hash_piece(struct python_work *work)
{
	if (!work)
		return 0;

	const struct python_piece *piece = &work->piece;
	__u64 hash = python_mix(work->hash, (__u64)piece->width << 16 | piece->size);
	__u64 whole = piece->size / 8, spare_bits = piece->size % 8 * 8;

#pragma nounroll
	for (__u64 i = 0; i < PYTHON_PIECE_WORDS; i++) {
		__u64 word = piece->words[i];

		if (i == whole) {
			hash = python_mix(hash, word & ((1ULL << spare_bits) - 1));
			break;
		}
		hash = python_mix(hash, word);
	}
	work->hash = hash;
	return 0;
}

/* Reads the next piece and adds it to the hash. If the piece has an id, sends it too. */
PYTHON_STEP(python_piece_step)
{
	struct python_work *work = walk->work;
	struct python_piece *piece = &work->piece;
	__u64 part = piece->part;

	if (part >= PYTHON_PARTS)
		return 1;
	clamp(part, PYTHON_PARTS - 1);

	const struct python_span *span = &work->parts[part];
	__u64 size = span->size - piece->offset;

	clamp(size, PYTHON_PIECE_BYTES);
	if (python_read(walk, piece->words, size, span->address + piece->offset))
		size = 0;
	piece->size = size;
	piece->width = span->width;
	python_hash_piece(work);
	if (piece->id && !python_send(piece, sizeof(*piece)))
		return 1;
	piece->offset += piece->size;
	if (piece->size < PYTHON_PIECE_BYTES) {
		piece->offset = 0;
		piece->part++;
	}
	return 0;
}

/* Returns the id of the parts, and sends them if @id is not 0. */
static __always_inline __u64 python_code_pass(const struct python_walk *walk, __u64 id)
{
	struct python_work *work = walk->work;

	work->piece.id = id;
	work->piece.part = work->piece.offset = 0;
	work->hash = python_mix(walk->state->seed, work->piece.first_line);
	python_loop(walk, PYTHON_PARTS * (PYTHON_MAX_PART_BYTES / PYTHON_PIECE_BYTES + 1),
		    python_piece_step);
	return work->hash | 1ULL << 63;
}

static __always_inline void python_find_text(const struct python_walk *walk,
					     struct python_span *span, __u64 string)
{
	const struct python_layout *layout = &walk->work->layout;
	struct {
		__u64 length, hash, state;
	} head = {};

	python_read(walk, &head, sizeof(head), string + PY_OBJECT_SIZE);
	span->width = head.state >> 2 & 7;
	span->address =
		string + (head.state & PY_STR_ASCII ? layout->ascii_text : layout->unicode_text);

	__u64 size = head.state & PY_STR_COMPACT ? head.length * span->width : 0;

	clamp(size, PYTHON_MAX_NAME_BYTES);
	span->size = size;
}

/* Sets the id of the code object that has just been copied. */
static __always_inline void python_identify(const struct python_walk *walk)
{
	struct python_work *work = walk->work;
	__u64 lines = *(__u64 *)(work->code_copy + PY_CODE_LINETABLE);
	__u64 size = python_word(walk, lines + PY_OBJECT_SIZE);

	clamp(size, PYTHON_MAX_PART_BYTES);
	work->parts[PYTHON_LINES] = (struct python_span){ lines + PY_BYTES_DATA, size, 1 };
	python_find_text(walk, &work->parts[PYTHON_NAME],
			 *(__u64 *)(work->code_copy + PY_CODE_QUALNAME));
	python_find_text(walk, &work->parts[PYTHON_FILE],
			 *(__u64 *)(work->code_copy + PY_CODE_FILENAME));
	work->piece.kind = PYTHON_PIECE;
	work->piece.first_line =
		python_member(__u32, work->code_copy, work->layout.code_first_line);

	__u64 id = work->code_id = python_code_pass(walk, 0);
	__u64 *sent = &walk->state->sent[id % PYTHON_SENT_SLOTS];

	if (*sent != id && python_code_pass(walk, id) == id && work->piece.part == PYTHON_PARTS &&
	    python_send(&work->piece, sizeof(work->piece)))
		*sent = id;
}

/* Frames. */

static __always_inline void python_add(struct python_work *work, enum python_item_kind kind,
				       __u64 value, __u32 instruction)
{
	__u64 index = work->count;

	clamp(index, PYTHON_MAX_ITEMS - 1);
	work->items[index] = (struct python_item){ value, instruction, kind };
	work->count = index + 1;
}

/* Adds the frame that has just been copied. False unless its instruction lies in its code. */
static __always_inline bool python_add_frame(const struct python_walk *walk, __u8 owner)
{
	struct python_work *work = walk->work;
	const struct python_layout *layout = &work->layout;
	/* Since 3.14, the low bits of a reference are tags. */
	__u64 code = python_member(__u64, work->frame_copy, layout->frame_code) & ~7ULL;
	__s64 bytes = *(__u64 *)(work->frame_copy + PY_FRAME_INSTRUCTION) - code -
		      layout->code_instructions;
	__s64 instruction = bytes >> 1;

	if (code != work->code) {
		work->code = code;
		work->code_id = 0;
		python_read(walk, work->code_copy, sizeof(work->code_copy), code);
	}
	if (instruction < -1 || instruction >= *(__s64 *)(work->code_copy + PY_OBJECT_SIZE))
		return false;
	/* Like a traceback, leave out a frame that has not begun, such as the shim of __init__. */
	if (owner != PY_OWNED_BY_GENERATOR &&
	    instruction < python_member(__s32, work->code_copy, layout->code_first_traceable))
		return true;
	if (!work->code_id)
		python_identify(walk);
	python_add(work, PYTHON_FRAME, work->code_id, instruction);
	return true;
}

/* Ends the walk, unless it can begin again. */
static __always_inline long python_fail(const struct python_walk *walk)
{
	struct python_work *work = walk->work;

	if (!work->layout.has_cframes || work->entries || work->restarts++) {
		python_add(work, PYTHON_BROKEN, 0, 0);
		return 1;
	}
	/* The evaluator links its _PyCFrame a few instructions before it fills that in. */
	work->count = 0;
	work->cframe = python_word(walk, work->cframe + work->layout.cframe_previous);
	work->frame = python_word(walk, work->cframe + work->layout.cframe_current);
	return !work->frame;
}

/* In 3.11. A generator that is being thrown into still has the mark from its last run. */
static __always_inline bool python_leave_cframe(const struct python_walk *walk, __u64 caller)
{
	struct python_work *work = walk->work;
	__u64 outer = python_word(walk, work->cframe + work->layout.cframe_previous);

	if (!python_member(__u8, work->frame_copy, work->layout.frame_is_entry) ||
	    python_word(walk, outer + work->layout.cframe_current) != caller)
		return false;
	python_add(work, PYTHON_ENTRY, work->cframe, 0);
	work->cframe = outer;
	return true;
}

/* In 3.12, a _PyCFrame that is not filled in yet leads to the entry frame of an earlier call. */
static __always_inline bool python_entry_is_stale(const struct python_walk *walk)
{
	const struct python_work *work = walk->work;

	if (!work->layout.has_cframes || work->entries || work->restarts)
		return false;

	__u64 outer = python_word(walk, work->cframe + work->layout.cframe_previous);

	return python_word(walk, outer + work->layout.cframe_current) != work->frame;
}

PYTHON_STEP(python_frame_step)
{
	struct python_work *work = walk->work;
	const struct python_layout *layout = &work->layout;

	if (work->count >= PYTHON_MAX_ITEMS - 2) {
		python_add(work, PYTHON_TOO_DEEP, 0, 0);
		return 1;
	}
	if (python_read(walk, work->frame_copy, sizeof(work->frame_copy), work->frame))
		return python_fail(walk);

	__u8 owner = python_member(__u8, work->frame_copy, layout->frame_owner);
	bool is_entry = owner >= PY_OWNED_BY_C;

	if (is_entry)
		python_add(work, PYTHON_ENTRY, work->frame, 0);
	else if (!python_add_frame(walk, owner) && index) /* the first may be half torn down */
		return python_fail(walk);
	work->frame = python_member(__u64, work->frame_copy, layout->frame_previous);
	if (layout->frame_is_entry)
		is_entry = python_leave_cframe(walk, work->frame);
	else if (is_entry && python_entry_is_stale(walk))
		return python_fail(walk);
	work->entries += is_entry;
	return is_entry && !work->frame;
}

/* Threads. */

/* Whether the PyThreadState at @thread is the task's and runs Python code. Sets its frame. */
static __always_inline bool python_try_thread(const struct python_walk *walk, __u64 thread)
{
	struct python_work *work = walk->work;
	const struct python_layout *layout = &work->layout;

	/* The id is pthread_self(): the thread pointer on x86-64, and a little less on aarch64. */
	if (work->thread_pointer - python_word(walk, thread + layout->thread_id) >
	    PYTHON_MAX_TCB_BYTES)
		return false;
	work->frame = work->cframe = python_word(walk, thread + layout->thread_frame);
	if (layout->has_cframes)
		work->frame = python_word(walk, work->cframe + layout->cframe_current);
	return work->frame;
}

PYTHON_STEP(python_thread_step)
{
	struct python_work *work = walk->work;

	if (work->thread) {
		if (python_try_thread(walk, work->thread))
			return 1;
		work->thread = python_word(walk, work->thread + PY_THREAD_NEXT);
		return 0;
	}
	if (!work->interpreter)
		return 1;
	work->thread = python_word(walk, work->interpreter + work->layout.interpreter_threads);
	work->interpreter = python_word(walk, work->interpreter + work->layout.interpreter_next);
	return 0;
}

static __always_inline void python_find_thread(const struct python_walk *walk,
					       struct task_struct *task, __u64 runtime)
{
	struct python_work *work = walk->work;
	__u64 *hint = &walk->state->hints[(__u32)task->pid % PYTHON_HINT_SLOTS];

	work->thread_pointer = task_thread_pointer(task);
	work->thread = work->frame = 0;
	if (*hint && python_try_thread(walk, *hint))
		return;
	work->interpreter = python_word(walk, runtime + work->layout.runtime_interpreters);
	if (python_loop(walk, PYTHON_MAX_THREADS, python_thread_step) > PYTHON_HINT_AFTER)
		*hint = work->thread;
}

/*
 * The recorder looks at new mappings every 20 ms, which is as long as a short script runs. An event
 * of an executable called python* that it has not described yet wakes it at once.
 */
static __always_inline void python_nudge(struct python_state *shared, struct mm_struct *mm)
{
	const __u64 python = 0x6e6f68747970, six_bytes = 0xffffffffffff;
	__u64 name = 0, record = PYTHON_NUDGE;

	bpf_probe_read_kernel(&name, sizeof(name), mm->exe_file->f_path.dentry->d_name.name);
	if ((name & six_bytes) != python)
		return;

	__u64 now = bpf_ktime_get_ns();

	if (now - shared->nudged < PYTHON_NUDGE_INTERVAL)
		return;
	shared->nudged = now;
	bpf_ringbuf_output(&python_ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}

/*
 * Fills @work->items with the stack of @other, for which the constant @sleeps must be set, or with
 * NULL of the current task. Returns how many there are: 0 for a task that runs no Python code.
 */
static __always_inline int python_walk(struct python_work *work, struct task_struct *other,
				       bool sleeps)
{
	struct task_struct *task = other ?: bpf_get_current_task_btf();
	struct mm_struct *mm = task->mm;
	__u32 zero = 0;
	struct python_state *shared = bpf_map_lookup_elem(&python_state, &zero);

	if (!mm || !shared)
		return 0;

	struct python_image image = { mm->start_code, mm->start_stack };
	const struct python_interpreter *interpreter = bpf_map_lookup_elem(&python_images, &image);
	struct python_walk walk = { work, shared, other, sleeps };

	if (!interpreter)
		python_nudge(shared, mm);
	if (!interpreter || !interpreter->runtime)
		return 0;
	work->layout = interpreter->layout;
	work->count = work->entries = work->restarts = 0;
	work->code = -1;
	python_find_thread(&walk, task, interpreter->runtime);
	if (work->frame)
		python_loop(&walk, 2 * PYTHON_MAX_ITEMS, python_frame_step);
	return work->count;
}
