#include "report/io.h"

#include <inttypes.h>

#include "format/base/text.h"
#include "format/payload/syscall/select.h"
#include "report/grouping.h"
#include "report/times.h"

enum role {
	ROLE_UNSEEN,
	ROLE_NONE,  /* it has a path or a descriptor, but does no I/O on it */
	ROLE_PLAIN, /* any bytes that it counts were read */
	ROLE_WRITES,
	ROLE_COPIES,   /* from its first descriptor to its second */
	ROLE_SENDFILE, /* from its second descriptor to its first */
	ROLE_CONNECTS, /* its second argument is the address of its first */
	ROLE_ACCEPTS,  /* its second argument is the address of its result */
};

/* What is known of the calls of one schema. */
struct call_kind {
	enum role role;
	struct signature signature;
};

/* The calls of one segment with the same origin and path. */
struct group {
	struct event example; /* without its data */
	struct io_totals totals;
};

struct io_tally {
	const struct run *run;
	bool has_syscalls; /* of that run */
	struct grouping grouping;
	struct arena arena;
	VEC(struct call_kind) kinds; /* by schema */
	struct intern identities;    /* of groups: an origin's group, then a path */
	VEC(struct group) groups;
	struct strings addresses; /* pairs of a socket's path and its address */
	struct buf identity, scratch;
};

/* Adding up. */

static enum role role_of(const char *name)
{
	static const struct {
		const char *prefix;
		enum role role;
	} roles[] = {
		{ "sendfile", ROLE_SENDFILE }, { "send", ROLE_WRITES },
		{ "write", ROLE_WRITES },      { "pwrite", ROLE_WRITES },
		{ "vmsplice", ROLE_WRITES },   { "splice", ROLE_COPIES },
		{ "tee", ROLE_COPIES },	       { "copy_file_range", ROLE_COPIES },
		{ "connect", ROLE_CONNECTS },  { "bind", ROLE_CONNECTS },
		{ "accept", ROLE_ACCEPTS },    { "epoll_", ROLE_NONE },
		{ "execve", ROLE_NONE },       { "pidfd_", ROLE_NONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (starts_with(name, roles[i].prefix))
			return roles[i].role;
	return ROLE_PLAIN;
}

static const struct call_kind *kind_of(struct io_tally *tally, const struct schema *schema)
{
	struct call_kind *kind = vec_slot(&tally->kinds, schema->handle.id);

	if (unlikely(kind->role == ROLE_UNSEEN)) {
		struct error *error =
			signature_parse(schema->detail, &tally->arena, &kind->signature);

		kind->role = error ? ROLE_NONE : role_of(schema->name);
		error_free(error);
	}
	return kind;
}

static struct bytes path_in_slot(const struct call *call, uint32_t slot)
{
	struct cursor pieces = cursor_over(call->pieces);

	for (struct piece piece; piece_next(&pieces, &piece);)
		if (!piece.depth && piece.slot == slot && piece.state != PIECE_UNREADABLE)
			return piece.bytes;
	return (struct bytes){ 0 };
}

/* The path of the descriptor that follows @skipped others, or else its number. May be empty. */
static struct bytes descriptor_path(struct io_tally *tally, const struct signature *signature,
				    const struct call *call, unsigned skipped)
{
	for (uint32_t slot = 0; slot < call->count; slot++) {
		const struct shape *shape = signature->parameters[slot].shape;

		if (shape->kind != SHAPE_NUMBER || shape->style != STYLE_DESCRIPTOR || skipped--)
			continue;

		struct bytes path = path_in_slot(call, slot);

		if (path.size || (int32_t)call->args[slot] < 0)
			return path;
		tally->scratch.size = 0;
		buf_puts(&tally->scratch, "[fd ");
		buf_decimal(&tally->scratch, (uint32_t)call->args[slot]);
		buf_putc(&tally->scratch, ']');
		return buf_bytes(&tally->scratch);
	}
	return (struct bytes){ 0 };
}

static void totals_merge(struct io_totals *sum, const struct io_totals *more)
{
	sum->calls += more->calls;
	sum->errors += more->errors;
	sum->read = add_saturating(sum->read, more->read);
	sum->written = add_saturating(sum->written, more->written);
	sum->time = add_saturating(sum->time, more->time);
	if (more->max > sum->max || !sum->slowest) {
		sum->max = more->max;
		sum->slowest = more->slowest;
	}
}

static void charge(const struct io *io, struct io_tally *tally, const struct event *event,
		   struct bytes path, const struct io_totals *totals)
{
	bool added;

	if (!path.size)
		return;
	tally->identity.size = 0;
	buf_varint(&tally->identity, grouping_add(&tally->grouping, io->keys, event));
	buf_put(&tally->identity, path.data, path.size);

	uint32_t id = intern_add(&tally->identities, buf_bytes(&tally->identity), &added);

	if (added)
		vec_push(&tally->groups, (struct group){ .example = *event });
	totals_merge(&tally->groups.items[id - 1].totals, totals);
}

struct address_writer {
	struct visitor visitor;
	struct buf text;
};

/* The parts of an address come as a host and then a port, or as a path. */
static void write_address(struct visitor *visitor, const struct value *value)
{
	struct buf *text = &container_of(visitor, struct address_writer, visitor)->text;
	bool ipv6 = value->text.size && memchr(value->text.data, ':', value->text.size);

	if (value->type != VALUE_TEXT) {
		buf_printf(text, ":%" PRIu64, value->number);
		return;
	}
	buf_puts(text, ipv6 ? "[" : "");
	buf_put(text, value->text.data, value->text.size);
	buf_puts(text, ipv6 ? "]" : "");
}

static void note_address(struct io_tally *tally, const struct signature *signature,
			 const struct call *call, struct bytes socket)
{
	static const char *const members[] = { "sin_addr", "sin6_addr", "sin_port", "sin6_port",
					       "sun_path" };
	struct address_writer writer = { { write_address, .scratch = &tally->scratch }, { 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(members) && call->count > 1; i++)
		call_visit(signature, call,
			   (const char *[]){ signature->parameters[1].name, members[i], NULL },
			   &writer.visitor);
	/* Port 0 asks the kernel to choose one. */
	if (writer.text.size && socket.size && !ends_with(buf_string(&writer.text), ":0")) {
		strings_add(&tally->addresses, arena_string(&tally->arena, socket));
		strings_add(&tally->addresses, buf_string(&writer.text));
	}
	buf_deinit(&writer.text);
}

static void add_call(const struct io *io, struct io_tally *tally, const struct event *event)
{
	const struct call_kind *kind = kind_of(tally, event->schema);
	const struct signature *signature = &kind->signature;
	struct call call;

	if (kind->role == ROLE_NONE || !call_parse(event->data, &call) ||
	    call.count != signature->count)
		return;

	bool moved = signature->flags & SIGNATURE_COUNTS_BYTES && event_has_result(event) &&
		     event->ret > 0;
	uint64_t time = event_time_within(event), bytes = moved ? event->ret : 0;
	struct io_totals reading = { 1, event_failed(event), .time = time, .max = time,
				     .slowest = event->schema->name };
	struct io_totals writing = reading;
	bool reversed = kind->role == ROLE_SENDFILE;

	reading.read = writing.written = bytes;
	if (kind->role == ROLE_COPIES || reversed) {
		charge(io, tally, event, descriptor_path(tally, signature, &call, reversed),
		       &reading);
		charge(io, tally, event, descriptor_path(tally, signature, &call, !reversed),
		       &writing);
		return;
	}
	if (kind->role == ROLE_CONNECTS || kind->role == ROLE_ACCEPTS)
		note_address(tally, signature, &call,
			     path_in_slot(&call, kind->role == ROLE_ACCEPTS ? SLOT_RESULT : 0));

	/* The time of an accept belongs to the socket that listens. */
	struct bytes path =
		kind->role == ROLE_ACCEPTS ? bytes_of(NULL, 0) : call_path(signature, &call);

	if (!path.size)
		path = descriptor_path(tally, signature, &call, 0);
	charge(io, tally, event, path, kind->role == ROLE_WRITES ? &writing : &reading);
}

static void add_wait(const struct io *io, struct io_tally *tally, const struct event *event)
{
	struct wait wait = wait_within(event, io->filter);

	if (wait.cause == WAIT_DISK || wait.cause == WAIT_NETWORK || wait.cause == WAIT_PIPE)
		charge(io, tally, event, wait.object,
		       &(struct io_totals){
			       .time = wait.blocked, .max = wait.blocked, .slowest = "" });
}

static void add(const void *context, void *own, const struct event *event)
{
	struct io_tally *tally = own;

	if (unlikely(tally->run != event->run)) {
		tally->run = event->run;
		tally->has_syscalls = run_has_source(event->run, SOURCE_SYSCALLS);
	}
	if (event->type == EVENT_SYSCALL)
		add_call(context, tally, event);
	else if (event->type == EVENT_WAIT && !tally->has_syscalls)
		add_wait(context, tally, event);
}

static void commit_group(struct io *io, struct io_tally *tally, size_t index)
{
	struct group *group = &tally->groups.items[index];
	struct keyset *keys = io->keys;
	struct cursor identity = cursor_over(intern_key(&tally->identities, index + 1));
	uint32_t origin = cursor_varint(&identity);
	uint32_t path = keyset_add_text(keys, (const char *)identity.at);

	origin = keys->count ? grouping_origin(&tally->grouping, keys, origin, &group->example) : 0;
	if (!map_get(&io->row_ids, map_key(origin, path))) {
		vec_push(&io->rows,
			 (struct io_row){ { origin, 0 }, .path = keyset_text(keys, path) });
		map_put(&io->row_ids, map_key(origin, path), io->rows.count);
	}

	struct io_row *row = &io->rows.items[map_get(&io->row_ids, map_key(origin, path)) - 1];

	group->totals.slowest = keyset_text(keys, keyset_add_text(keys, group->totals.slowest));
	totals_merge(&row->totals, &group->totals);
	row->has_calls |= group->totals.calls > 0;
}

static void commit(void *context, void *own, UNUSED const struct segment *segment)
{
	struct io *io = context;
	struct io_tally *tally = own;

	for (size_t i = 0; i < tally->groups.count; i++)
		commit_group(io, tally, i);
	for (size_t i = 0; i < tally->addresses.count; i += 2)
		map_put(&io->addresses, keyset_add_text(io->keys, tally->addresses.items[i]),
			keyset_add_text(io->keys, tally->addresses.items[i + 1]));
	tally->groups.count = tally->kinds.count = 0;
	grouping_clear(&tally->grouping);
	intern_clear(&tally->identities);
	strings_deinit(&tally->addresses);
	arena_deinit(&tally->arena);
}

static void tally_deinit(void *own)
{
	struct io_tally *tally = own;

	grouping_deinit(&tally->grouping);
	arena_deinit(&tally->arena);
	vec_deinit(&tally->kinds);
	intern_deinit(&tally->identities);
	vec_deinit(&tally->groups);
	strings_deinit(&tally->addresses);
	buf_deinit(&tally->identity);
	buf_deinit(&tally->scratch);
}

struct consumer io_consumer(struct io *io)
{
	return (struct consumer){
		.context = io,
		.traits = KIND_COUNTED,
		.tally_size = sizeof(struct io_tally),
		.add = add,
		.commit = commit,
		.tally_deinit = tally_deinit,
	};
}

static int compare_rows(const void *left, const void *right)
{
	const struct io_row *a = left, *b = right;

	if (a->totals.time != b->totals.time)
		return COMPARE(b->totals.time, a->totals.time);

	int order = strcmp(a->path, b->path);

	return order ? order : COMPARE(a->key.origin, b->key.origin);
}

void io_finish(struct io *io)
{
	vec_sort(&io->rows, compare_rows);
	vec_for_each(row, &io->rows) {
		uint32_t address = map_get(&io->addresses, keyset_add_text(io->keys, row->path));

		row->address = address ? keyset_text(io->keys, address) : "";
		totals_merge(&io->total, &row->totals);
	}
}

void io_deinit(struct io *io)
{
	vec_deinit(&io->rows);
	map_deinit(&io->row_ids);
	map_deinit(&io->addresses);
}

/* Printing. */

static void add_columns(const struct keyset *keys, struct table *table)
{
	static const char *const figures[][2] = {
		{ "Time", "time" }, { "Calls", "calls" },     { "Errors", "errors" },
		{ "Read", "read" }, { "Written", "written" }, { "Max", "max" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_column(table, figures[i][0], figures[i][1], ALIGN_RIGHT);
	table_column(table, "In", "slowest", ALIGN_LEFT);
	keyset_add_columns(keys, table);
	table_column(table, "Path", "path", ALIGN_LEFT);
	table_column(table, NULL, "address", ALIGN_LEFT);
}

static void add_size(struct table *table, uint64_t size)
{
	AUTO_BUF struct buf text = { 0 };

	if (!style_is_for_people(table->style)) {
		table_number(table, size);
		return;
	}
	text_size(&text, size);
	table_text(table, size ? buf_string(&text) : "0");
}

static void add_row(const struct keyset *keys, const struct io_row *row, struct table *table)
{
	const struct io_totals *totals = &row->totals;
	bool joined = *row->address && style_is_for_people(table->style);
	AUTO_FREE char *both = joined ? mem_printf("%s %s", row->path, row->address) : NULL;

	table_time(table, totals->time);
	if (row->has_calls) {
		table_number(table, totals->calls);
		table_number(table, totals->errors);
		add_size(table, totals->read);
		add_size(table, totals->written);
	}
	for (unsigned i = 0; i < 4 && !row->has_calls; i++)
		table_unknown(table);
	table_time(table, totals->max);
	table_text(table, totals->slowest);
	keyset_add_cells(keys, row->key, table);
	table_text(table, joined ? both : row->path);
	table_text(table, row->address);
}

void io_print(const struct io *io, double percent_limit, const struct style *style,
	      struct output *output)
{
	AUTO_TABLE struct table table = { .style = style };
	AUTO_BUF struct buf sizes = { 0 };

	add_columns(io->keys, &table);
	vec_for_each(row, &io->rows)
		if (percent_of(row->totals.time, io->total.time) >= percent_limit)
			add_row(io->keys, row, &table);
	if (style->format == FORMAT_JSON)
		buf_puts(&output->buf, ",\n \"io\": ");
	if (io->total.calls) {
		buf_puts(&sizes, ", ");
		text_size(&sizes, io->total.read);
		buf_puts(&sizes, " read, ");
		text_size(&sizes, io->total.written);
		buf_puts(&sizes, " written");
	}
	style_remark(style, &output->buf, "I/O: %s%s", time_text(io->total.time).text,
		     buf_string(&sizes));
	style_remark(style, &output->buf, "%s", "");
	table_print(&table, output);
}
