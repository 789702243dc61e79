/*
 * An expression of --where; then, each after a line of "==", a list of named fields and its data.
 */
#include "format/payload/wait.h"
#include "format/query/where.h"
#include "tests/fuzz/support.h"

#define SEPARATOR "\n==\n"

static struct bytes take_part(struct cursor *in)
{
	const uint8_t *end = memmem(in->at, cursor_left(in), SEPARATOR, strlen(SEPARATOR));
	struct bytes part = cursor_take(in, end ? (size_t)(end - in->at) : cursor_left(in));

	cursor_take(in, end ? strlen(SEPARATOR) : 0);
	return part;
}

static void look_inside(struct event event)
{
	struct payloads *payloads = payloads_create(NULL);
	struct wait wait = wait_decode(&event);
	AUTO_BUF struct buf out = { 0 };

	fuzz_require(wait.blocked + wait.runnable == event.duration);
	payloads_text(payloads, &event, &out);
	payloads_json(payloads, &event, &out);
	payloads_strip(payloads, &event);
	payloads_destroy(payloads);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(bytes_of(data, size));
	struct bytes expression = take_part(&in);
	AUTO_FREE char *text = mem_strndup((const char *)expression.data, expression.size);
	const struct schema schema = { .name = "wait", .detail = take_part(&in) };
	const struct task task = { .pid = 1, .tid = 2, .comm = "app" };
	const struct event event = { EVENT_WAIT,
				     .schema = &schema,
				     .task = &task,
				     .data = cursor_rest(&in),
				     .parts = PART_DURATION | PART_PEER,
				     .duration = NSEC_PER_SEC };
	AUTO(where_deinit) struct where where = { 0 };
	AUTO(field_reader_deinit) struct field_reader reader = { 0 };
	AUTO(intern_deinit) struct intern names = { 0 };

	look_inside(event);
	error_free(where_add(&where, "--where", text));

	enum truth early = where_holds(&where, &reader, &event, SCOPE_CONTEXT);
	enum truth truth = where_holds(&where, &reader, &event, SCOPE_EVENT);

	fuzz_require(truth != TRUTH_MAYBE && (early == TRUTH_MAYBE || early == truth));
	field_names_add(&reader, &event, &names);
	if (where.fields.count)
		error_free(field_ref_check(vec_last(&where.fields), &names));
	return 0;
}
