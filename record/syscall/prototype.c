#include "record/syscall/prototype.h"

#include <ctype.h>

#include "record/syscall/table.h"

#define PATH_BYTES 4096
#define SOCKADDR_BYTES 128
#define NAME_LENGTH_OFFSET 8 /* of msg_namelen */

struct direction {
	const char *word;
	enum step_when writes; /* WHEN_ENTRY if it does not */
	bool reads, replaces, receives;
};

static const struct direction directions[] = {
	{ "in", WHEN_ENTRY, true, false, false },
	{ "out", WHEN_SUCCESS, false, false, true },
	{ "inout", WHEN_SUCCESS, true, false, false },
	{ "update", WHEN_SUCCESS, true, true, false },
	{ "fill", WHEN_SUCCESS, true, true, true },
	{ "found", WHEN_POSITIVE, false, false, false },
	{ "left", WHEN_RESTARTED, false, false, false },
	{ "reaped", WHEN_REAPED, false, false, false },
};

/* The pointers that need no direction and no length. */
static const struct shorthand {
	const char *word, *type;
	enum step_op op;
} shorthands[] = {
	{ "path", "text*", OP_STRING },	  { "string", "text*", OP_STRING },
	{ "secret", "text*", OP_STRING }, { "argv", "text*[]*", OP_STRINGS },
	{ "envp", "tally*", OP_TALLY },
};

static const struct shorthand whole_environment = { "envp", "text*[]*", OP_ENVIRONMENT };

/* The structs with one pointer that is followed. */
static const struct holder {
	const char *type;
	enum step_op op;
	uint8_t offset;
} holders[] = {
	{ "sigset_argpack", OP_WITH_SIGSET, 0 },  { "__aio_sigset", OP_WITH_SIGSET, 0 },
	{ "sock_fprog", OP_WITH_FILTER, 8 },	  { "bpf_program_attr", OP_WITH_STRING, 16 },
	{ "bpf_object_attr", OP_WITH_STRING, 0 }, { "bpf_tracepoint_attr", OP_WITH_STRING, 0 },
};

struct argument {
	const struct direction *direction; /* NULL for a register or a shorthand */
	const char *type;
	char bracket; /* [ or <, or 0 */
	const char *length;
};

struct compiler {
	struct shapes *shapes;
	const struct payload_policy *policy;
	struct prototype *out;
	struct argument arguments[CALL_ARGS];
	struct step at_exit[PLAN_MAX_STEPS];
	uint32_t exit_steps;
	bool overflow;
};

static void add_step(struct compiler *compiler, struct step step)
{
	struct plan *plan = &compiler->out->plan;

	if (compiler->policy->none)
		return;
	if (plan->entry_steps + compiler->exit_steps == PLAN_MAX_STEPS)
		compiler->overflow = true;
	else if (step.when <= WHEN_ENTRY_ONLY)
		plan->step[plan->entry_steps++] = step;
	else
		compiler->at_exit[compiler->exit_steps++] = step;
}

/* Splitting. */

static struct error *split_argument(struct compiler *compiler, char *text)
{
	struct signature *signature = &compiler->out->signature;
	char *rest, *first = strtok_r(text, " ", &rest), *second = strtok_r(NULL, " ", &rest);
	char *third = strtok_r(NULL, " ", &rest), *type = third ? second : first;

	if (!second || signature->count == CALL_ARGS)
		return error_new("an argument has no name, or is one too many");

	struct argument *argument = &compiler->arguments[signature->count];
	char *bracket = strpbrk(type, "[<");

	signature->parameters[signature->count++].name = third ?: second;
	argument->type = type;
	if (bracket) {
		argument->bracket = *bracket;
		argument->length = bracket + 1;
		bracket[strlen(bracket) - 1] = 0;
		*bracket = 0;
	}
	for (size_t i = 0; third && i < ARRAY_SIZE(directions); i++)
		if (!strcmp(first, directions[i].word))
			argument->direction = &directions[i];
	return third && !argument->direction ? error_new("'%s' is no direction", first) : NULL;
}

/* Lengths. */

static struct error *take_source_argument(const struct compiler *compiler, const char **text,
					  struct step *step)
{
	const struct signature *signature = &compiler->out->signature;
	size_t length = strcspn(*text, "@+/");

	for (uint32_t i = 0; i < signature->count; i++) {
		const struct parameter *parameter = &signature->parameters[i];

		if (strlen(parameter->name) == length && !memcmp(parameter->name, *text, length)) {
			step->source_arg = i;
			step->source_is_int = parameter->shape && parameter->shape->size == 4 &&
					      compiler->arguments[i].direction == NULL;
			*text += length;
			return NULL;
		}
	}
	return error_new("'%s' names no argument", *text);
}

static uint32_t take_number_after(const char **text, char sign, uint32_t fallback)
{
	return **text == sign ? strtoul(*text + 1, (char **)text, 10) : fallback;
}

static struct error *parse_length(const struct compiler *compiler, const char *text,
				  struct step *step)
{
	if (isdigit((unsigned char)*text)) {
		step->bias = strtoul(text, NULL, 10) - 1;
		return NULL;
	}
	if (starts_with(text, "sets:")) {
		step->source = SOURCE_CAPABILITIES;
		text += strlen("sets:");
		return take_source_argument(compiler, &text, step);
	}
	if (starts_with(text, "ret")) {
		step->source = SOURCE_RESULT;
		step->source_arg = CALL_RESULT;
		text += strlen("ret");
	} else {
		step->source = *text == '*' ? SOURCE_POINTED : SOURCE_ARG;
	}
	if (step->source != SOURCE_RESULT || *text == ':') {
		text += step->source != SOURCE_ARG;
		TRY(take_source_argument(compiler, &text, step));
	}
	step->source_offset = take_number_after(&text, '@', 0);
	step->bias = take_number_after(&text, '+', 0);
	step->shift = __builtin_ctz(take_number_after(&text, '/', 1));
	return *text ? error_new("a length ends in '%s'", text) : NULL;
}

/* Pointers. */

static bool is_descriptor(const struct shape *shape)
{
	return shape->kind == SHAPE_NUMBER && shape->style == STYLE_DESCRIPTOR;
}

/* See descriptor_words in struct plan. @shape is @offset bytes into the struct. */
static uint64_t descriptor_words(const struct shape *shape, uint32_t offset)
{
	uint64_t words = 0;

	if (is_descriptor(shape) && offset % 4 == 0 && offset / 4 < 64)
		return UINT64_C(1) << offset / 4;
	for (uint32_t i = 0; shape->kind == SHAPE_STRUCT && i < shape->count; i++)
		words |= descriptor_words(shape->members[i].shape,
					  offset + shape->members[i].bit_offset / 8);
	return words;
}

static void find_descriptors(struct plan *plan, const char *type, const struct shape *item,
			     struct step *step)
{
	uint64_t words = descriptor_words(item->kind == SHAPE_POINTER ? item->inner : item, 0);

	if (item->kind == SHAPE_BITS && is_descriptor(item->inner)) {
		step->descriptors = DESCRIPTORS_IN_SET;
	} else if (!strcmp(type, "siginfo")) {
		step->descriptors = DESCRIPTORS_IN_SIGINFO;
	} else if (words == 1 && item->size <= UINT8_MAX) {
		step->descriptors = item->size;
	} else if (words) {
		plan->struct_arg = step->arg;
		plan->descriptor_words = words;
	}
}

static void choose_operation(const struct compiler *compiler, const struct argument *argument,
			     const struct shape *item, struct step *step)
{
	const char *type = argument->type;
	uint32_t payload = compiler->policy->bytes;

	/* Route messages are structs, which are kept whole unless no buffer is kept at all. */
	if (payload && starts_with(type, "route_"))
		payload = COPY_MAX_BYTES;
	step->op = OP_MEMORY;
	find_descriptors(&compiler->out->plan, type, item, step);
	step->unit = argument->bracket == '<' ? 1 : item->size;
	step->most = argument->bracket == '<' && item->size ? item->size : COPY_MAX_BYTES;
	if (item->kind == SHAPE_POINTER) {
		step->op = OP_POINTERS;
		step->most = item->inner->size;
	} else if (item->kind == SHAPE_SOCKADDR) {
		step->most = SOCKADDR_BYTES;
	} else if (!strcmp(type, "iovec") || ends_with(type, "msghdr")) {
		step->op = *type == 'i' ? OP_IOVECS : OP_MESSAGES;
		step->most = payload;
	} else if (!strcmp(type, "bytes") || ends_with(type, "_buffer")) {
		step->most = payload;
	} else if (ends_with(type, "option")) {
		step->most = MAX(payload, sizeof(int));
	} else if (!strcmp(type, "msgbuf")) {
		step->most = MIN(sizeof(long) + payload, COPY_MAX_BYTES);
	}
	for (size_t i = 0; i < ARRAY_SIZE(holders); i++) {
		if (!strcmp(type, holders[i].type)) {
			step->op = holders[i].op;
			step->member = holders[i].offset;
		}
	}
}

static void add_pointer_steps(struct compiler *compiler, const struct direction *direction,
			      struct step step)
{
	struct step remember = step, input = step;

	remember.op = OP_REMEMBER;
	remember.when = WHEN_ENTRY_ONLY;
	if (step.op == OP_MESSAGES) {
		remember.source_arg = step.arg;
		remember.source_offset = NAME_LENGTH_OFFSET;
	}
	if (direction->writes != WHEN_ENTRY &&
	    (step.source == SOURCE_POINTED || (step.op == OP_MESSAGES && step.receives)))
		add_step(compiler, remember);

	input.when = direction->writes == WHEN_ENTRY ? WHEN_ENTRY : WHEN_ENTRY_ONLY;
	if (input.source == SOURCE_RESULT)
		input.source = SOURCE_ARG;
	if (direction->reads)
		add_step(compiler, input);

	if (direction->reads && step.op == OP_MEMORY)
		step.descriptors = DESCRIPTORS_NONE; /* they were noted at entry */
	step.when = direction->writes;
	if (direction->writes != WHEN_ENTRY)
		add_step(compiler, step);
	compiler->out->replaced |= direction->replaces << step.arg;
}

static struct error *compile_pointer(struct compiler *compiler, uint32_t index)
{
	const struct argument *argument = &compiler->arguments[index];
	const struct shape *item = shapes_find(compiler->shapes, argument->type);
	AUTO_FREE char *name =
		mem_printf("%s%s*", argument->type, argument->bracket == '[' ? "[]" : "");
	struct step step = { .arg = index, .receives = argument->direction->receives };

	compiler->out->signature.parameters[index].shape =
		shapes_find(compiler->shapes, item ? name : "address");
	if (argument->length)
		TRY(parse_length(compiler, argument->length, &step));
	if (item) {
		choose_operation(compiler, argument, item, &step);
		add_pointer_steps(compiler, argument->direction, step);
	}
	return NULL;
}

/* Registers. */

static struct error *compile_number(struct compiler *compiler, const char *type, uint32_t slot,
				    const struct shape **shape)
{
	*shape = shapes_find(compiler->shapes, type);
	if (!*shape || (*shape)->kind != SHAPE_NUMBER)
		return error_new("'%s' is no type of number", type);
	if ((*shape)->style == STYLE_DESCRIPTOR) {
		compiler->out->traits |= DESC;
		add_step(compiler, (struct step){ .op = OP_PATH,
						  .arg = slot,
						  .when = slot == CALL_RESULT ? WHEN_SUCCESS :
										WHEN_ENTRY_ONLY });
	}
	return NULL;
}

static struct error *compile_register(struct compiler *compiler, uint32_t index)
{
	const struct shape **shape = &compiler->out->signature.parameters[index].shape;
	const char *type = compiler->arguments[index].type;

	for (const struct shorthand *it = shorthands; it < shorthands + ARRAY_SIZE(shorthands);
	     it++) {
		if (strcmp(type, it->word))
			continue;

		uint32_t most = strcmp(type, "secret") ? PATH_BYTES : compiler->policy->bytes;
		const struct shorthand *chosen =
			it->op == OP_TALLY && compiler->policy->environment ? &whole_environment :
									      it;

		*shape = shapes_find(compiler->shapes, chosen->type);
		compiler->out->traits |= strcmp(type, "path") ? 0 : FILES;
		add_step(compiler, (struct step){ .op = chosen->op, .arg = index, .most = most });
		return NULL;
	}
	return compile_number(compiler, type, index, shape);
}

static struct error *compile(struct compiler *compiler, char *text)
{
	struct signature *signature = &compiler->out->signature;
	char *equals = strchr(text, '='), *rest;
	const char *result = equals ? equals + 2 : "long";

	if (equals)
		*equals = 0;
	for (char *part = strtok_r(text, ",", &rest); part; part = strtok_r(NULL, ",", &rest))
		TRY(split_argument(compiler, part));
	/* Registers first, since a length needs to know how wide its source is. */
	for (uint32_t i = 0; i < signature->count; i++)
		if (!compiler->arguments[i].direction)
			TRY(compile_register(compiler, i));
	for (uint32_t i = 0; i < signature->count; i++)
		if (compiler->arguments[i].direction)
			TRY(compile_pointer(compiler, i));
	if (!strcmp(result, "bytes")) {
		signature->flags |= SIGNATURE_COUNTS_BYTES;
		result = "long";
	}
	TRY(compile_number(compiler, result, CALL_RESULT, &signature->result));
	return compiler->overflow ? error_new("too many steps") : NULL;
}

struct error *prototype_compile(const char *text, struct shapes *shapes,
				const struct payload_policy *policy, struct prototype *prototype)
{
	struct compiler compiler = { .shapes = shapes, .policy = policy, .out = prototype };
	struct plan *plan = &prototype->plan;

	*prototype = (struct prototype){ 0 };
	for (size_t i = 0; i < CALL_ARGS; i++)
		compiler.arguments[i].type = "";

	struct error *error = compile(&compiler, arena_strdup(&shapes->arena, text));

	if (error)
		return error_wrap(error, "the prototype '%s'", text);
	memcpy(plan->step + plan->entry_steps, compiler.at_exit,
	       compiler.exit_steps * sizeof(*plan->step));
	plan->steps = plan->entry_steps + compiler.exit_steps;
	return NULL;
}
