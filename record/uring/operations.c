#include "record/uring/operations.h"

#include <fcntl.h>
#include <linux/io_uring.h>

#include "record/bpf/path.h"

/*
 * A field is written NAME=LETTER, and the letter says where its value comes from. Those of one
 * member of the submission differ in how they are shown.
 */
static const struct origin {
	char letter;
	enum value_type type;
	enum unit unit;
	uint32_t uses;
} origins[] = {
	{ 'F', VALUE_SIGNED, UNIT_NONE, USES_FD },	   /* fd, as a descriptor */
	{ 'f', VALUE_SIGNED, UNIT_NONE, 0 },		   /* fd, as any other number */
	{ 'N', VALUE_TEXT, UNIT_NONE, USES_NAME_AT_ADDR }, /* addr, as a string */
	{ 'A', VALUE_ADDRESS, UNIT_NONE, 0 },
	{ 'a', VALUE_SIGNED, UNIT_NONE, 0 },
	{ 'M', VALUE_TEXT, UNIT_NONE, USES_NAME_AT_OFF }, /* off, likewise */
	{ 'O', VALUE_ADDRESS, UNIT_NONE, 0 },
	{ 'o', VALUE_SIGNED, UNIT_NONE, 0 },
	{ 'L', VALUE_UNSIGNED, UNIT_BYTES, 0 }, /* len */
	{ 'l', VALUE_UNSIGNED, UNIT_NONE, 0 },
	{ 'd', VALUE_SIGNED, UNIT_NONE, 0 },   /* len, as a descriptor */
	{ 'x', VALUE_UNSIGNED, UNIT_NONE, 0 }, /* op_flags */
	{ 'i', VALUE_SIGNED, UNIT_NONE, 0 },   /* fd_in */
	{ 'b', VALUE_UNSIGNED, UNIT_NONE, 0 }, /* buf_index */
	{ 'T', VALUE_ADDRESS, UNIT_NONE, 0 },  /* addr3 */
	/* The rest are no arguments. */
	{ 'P', VALUE_TEXT, UNIT_NONE, 0 },     /* the path of the descriptor */
	{ 'U', VALUE_ADDRESS, UNIT_NONE, 0 },  /* user_data */
	{ 'S', VALUE_UNSIGNED, UNIT_NONE, 0 }, /* the submission's flags */
	{ 'C', VALUE_UNSIGNED, UNIT_NONE, 0 }, /* the completion's */
	{ 'E', VALUE_TEXT, UNIT_NONE, 0 },     /* the name of the errno */
	{ 'K', VALUE_UNSIGNED, UNIT_NONE, 0 }, /* whether a name was cut */
};

#define COMMON "fd_path=P user_data=U sqe_flags=S cqe_flags=C error=E name_cut=K"
#define UNDECODED "fd=f off=O addr=A len=l op_flags=x"
#define BUFFER "fd=F buf=A count=L offset=o"
#define VECTOR "fd=F vec=A vlen=l offset=o"
#define PACKET "fd=F buf=A len=L flags=x"
#define MESSAGE "fd=F msg=A flags=x"
#define TWO_NAMES "olddfd=F oldname=N newdfd=d newname=M flags=x"
#define ATTRIBUTE "name=N value=O size=L"
#define FUTEX "uaddr=A val=o mask=T flags=f"

/* By opcode. */
static const char *const rows[] = {
	"nop",
	"readv " VECTOR,
	"writev " VECTOR,
	"fsync fd=F flags=x",
	"read_fixed " BUFFER " buf_index=b",
	"write_fixed " BUFFER " buf_index=b",
	"poll_add fd=F events=x flags=l",
	"poll_remove target=A flags=l",
	"sync_file_range fd=F offset=o nbytes=L flags=x",
	"sendmsg " MESSAGE,
	[10] = "recvmsg " MESSAGE,
	"timeout ts=A count=o flags=x",
	"timeout_remove target=A flags=x",
	"accept fd=F addr=A addrlen=O flags=x",
	"async_cancel target=A flags=x",
	"link_timeout ts=A flags=x",
	"connect fd=F addr=A addrlen=o",
	"fallocate fd=F mode=l offset=o len=a",
	"openat dfd=F filename=N flags=x mode=l",
	"close fd=F file_index=i",
	[20] = "files_update fds=A nr=l offset=o",
	"statx dfd=F filename=N flags=x mask=l buffer=O",
	"read " BUFFER,
	"write " BUFFER,
	"fadvise fd=F offset=o len=L advice=x",
	"madvise start=A len=L advice=x",
	"send " PACKET,
	"recv " PACKET,
	"openat2 dfd=F filename=N how=O usize=L",
	"epoll_ctl epfd=F op=l fd=o event=A",
	[30] = "splice fd_in=i off_in=a fd_out=F off_out=o len=L flags=x",
	"provide_buffers addr=A len=L nr=f group=b first=o",
	"remove_buffers nr=f group=b",
	"tee fd_in=i fd_out=F len=L flags=x",
	"shutdown fd=F how=l",
	"renameat " TWO_NAMES,
	"unlinkat dfd=F pathname=N flags=x",
	"mkdirat dfd=F pathname=N mode=l",
	"symlinkat oldname=N newdfd=F newname=M",
	"linkat " TWO_NAMES,
	[40] = "msg_ring fd=F command=a len=l data=O flags=x",
	"fsetxattr fd=F " ATTRIBUTE " flags=x",
	"setxattr pathname=T " ATTRIBUTE " flags=x",
	"fgetxattr fd=F " ATTRIBUTE,
	"getxattr pathname=T " ATTRIBUTE,
	"socket family=f type=o protocol=l",
	"uring_cmd fd=F cmd_op=o flags=x",
	"send_zc " PACKET,
	"sendmsg_zc " MESSAGE,
	"read_multishot fd=F offset=o group=b",
	[50] = "waitid which=l upid=f infop=O options=i",
	"futex_wait " FUTEX,
	"futex_wake " FUTEX,
	"futex_waitv waiters=A nr=l",
	"fixed_fd_install fd=F flags=x",
	"ftruncate fd=F length=o",
	"bind fd=F addr=A addrlen=o",
	"listen fd=F backlog=l",
	"recv_zc fd=F len=L",
	"epoll_wait epfd=F events=A maxevents=l",
	[60] = "readv_fixed " VECTOR " buf_index=b",
	"writev_fixed " VECTOR " buf_index=b",
	"pipe fildes=A flags=x",
};

static void add_fields(struct operation *operation, struct arena *arena, const char *list,
		       uint32_t flags)
{
	static const struct value_name working_directory = { AT_FDCWD, "AT_FDCWD" };
	char *rest;

	for (char *name = strtok_r(arena_strdup(arena, list), " ", &rest); name;
	     name = strtok_r(NULL, " ", &rest)) {
		const struct origin *origin = origins;
		char *equals = strchr(name, '=');

		*equals = 0;
		while (origin->letter != equals[1])
			origin++;

		bool is_private = origin->type == VALUE_TEXT && origin->letter != 'E';

		operation->uses |= origin->uses;
		operation->origins[operation->count] = origin->letter;
		operation->fields[operation->count++] = (struct named_field){
			name,
			origin->type,
			origin->unit,
			.flags = flags | (is_private ? FIELD_IS_PRIVATE : 0),
			.name_count = ends_with(name, "dfd"),
			.names = &working_directory,
		};
	}
}

void operations_init(struct operations *operations, uint32_t source)
{
	struct arena *arena = &operations->arena;
	struct buf *detail = &operations->data;

	for (size_t kind = 0; kind < URING_KINDS; kind++) {
		struct operation *operation = &operations->by_kind[kind];
		size_t opcode = kind - 1;
		AUTO_FREE char *row = opcode < ARRAY_SIZE(rows) ?
					      mem_printf("io_uring:%s", rows[opcode]) :
					      mem_printf("io_uring:op_%zu " UNDECODED, opcode);
		char *space = strchrnul(row, ' ');

		add_fields(operation, arena, space, FIELD_IS_ARGUMENT);
		add_fields(operation, arena, COMMON, 0);
		*space = 0;
		detail->size = 0;
		field_list_encode(&(struct field_list){ operation->fields, operation->count },
				  detail);
		operation->schema = (struct schema){
			.source = source,
			.name = kind ? arena_strdup(arena, row) : "io_uring",
			.detail = bytes_of(memcpy(arena_alloc(arena, detail->size), detail->data,
						  detail->size),
					   detail->size),
		};
	}
}

void operations_deinit(struct operations *operations)
{
	arena_deinit(&operations->arena);
	buf_deinit(&operations->data);
	buf_deinit(&operations->path);
}

static uint64_t number_of(const struct uring_record *record, char letter)
{
	const struct uring_submission *submission = &record->submission;

	switch (letter) {
	case 'F':
	case 'f':
		return (int64_t)submission->fd;
	case 'A':
	case 'a':
		return submission->addr;
	case 'O':
	case 'o':
		return submission->off;
	case 'L':
	case 'l':
		return submission->len;
	case 'd':
		return (int64_t)(int32_t)submission->len;
	case 'x':
		return submission->op_flags;
	case 'i':
		return (int64_t)submission->fd_in;
	case 'b':
		return submission->buf_index;
	case 'T':
		return submission->addr3;
	case 'U':
		return submission->user_data;
	case 'S':
		return submission->flags;
	case 'C':
		return record->flags & URING_COMPLETED ? record->completion_flags : 0;
	default:
		return !!(record->flags & URING_NAME_IS_CUT);
	}
}

static struct bytes text_of(struct operations *operations, const struct uring_record *record,
			    char letter)
{
	const uint8_t *first = (const uint8_t *)(record + 1),
		      *second = first + record->name_size[0];
	bool failed = record->flags & URING_COMPLETED && record->result < 0;

	switch (letter) {
	case 'N':
		return bytes_of(first, record->name_size[0]);
	case 'M':
		return bytes_of(second, record->name_size[1]);
	case 'P':
		operations->path.size = 0;
		path_spell(&operations->path,
			   bytes_of(second + record->name_size[1], record->path_size),
			   record->path_form);
		return buf_bytes(&operations->path);
	default:
		return bytes_of_string((failed ? strerrorname_np(-record->result) : NULL) ?: "");
	}
}

/* Empty texts are left out, and so are the flags that all operations have, where they are 0. */
static void put_fields(struct operations *operations, const struct operation *operation,
		       const struct uring_record *record)
{
	struct field_values values;

	values.present = 0;
	for (size_t i = 0; i < operation->count; i++) {
		const struct named_field *field = &operation->fields[i];
		bool is_argument = field->flags & FIELD_IS_ARGUMENT;
		char letter = (char)operation->origins[i];

		if (is_argument && !(record->flags & URING_HAS_ARGUMENTS))
			continue;
		if (field->type == VALUE_TEXT) {
			struct bytes text = text_of(operations, record, letter);

			if (text.size)
				field_set_text(&values, i, text);
		} else if (is_argument || letter == 'U' || number_of(record, letter)) {
			field_set_number(&values, i, number_of(record, letter));
		}
	}
	operations->data.size = 0;
	field_values_encode(&(struct field_list){ operation->fields, operation->count }, &values,
			    &operations->data);
}

void operations_decode(struct operations *operations, struct bytes bytes, struct raw_event *raw)
{
	const struct uring_record *record = (const struct uring_record *)bytes.data;
	size_t text = (size_t)record->name_size[0] + record->name_size[1] + record->path_size;

	if (text > bytes.size - sizeof(*record)) {
		raw->type = RAW_LOST;
		raw->lost = (__typeof__(raw->lost)){ .count = 1, .cause = LOSS_CAPTURE };
		return;
	}
	put_fields(operations, &operations->by_kind[record->header.kind], record);
	raw->event_type = EVENT_IO_URING;
	raw->data = buf_bytes(&operations->data);
	raw->time = record->since;
	if (record->flags & URING_COMPLETED) {
		raw->parts = PART_DURATION | PART_RESULT;
		raw->duration = record->header.time - MIN(record->since, record->header.time);
		raw->ret = record->result;
	} else if (!(record->submission.flags & IOSQE_CQE_SKIP_SUCCESS)) {
		raw->parts = PART_DURATION;
		raw->duration = record->header.time - MIN(record->since, record->header.time);
		raw->flags = EVENT_UNFINISHED;
	}
}
