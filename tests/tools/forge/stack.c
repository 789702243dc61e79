#include "tests/tools/forge/stack.h"

static const struct module kernel = { .kind = MODULE_KERNEL, .path = "[kernel.kallsyms]" };

static const struct frame *make_frame(struct arena *arena, struct symbol wanted, uint64_t offset)
{
	struct symbol *symbol = arena_new(arena, struct symbol);
	struct frame *frame = arena_new(arena, struct frame);

	*symbol = wanted;
	*frame = (struct frame){ .module = symbol->module,
				 .symbol = strcmp(symbol->name, "?") ? symbol : NULL,
				 .offset = symbol->start + offset };
	return frame;
}

/* A symbol's address is a hash of its name, and so the same in every trace. */
static const struct frame *parse_frame(struct arena *arena, char *spec)
{
	struct module *file = arena_new(arena, struct module);

	unescape(spec, "%");

	const char *path = strchr(spec, '!') ? strsep(&spec, "!") : "/bin/app";
	struct symbol symbol = { .module = strcmp(path, "k") ? file : &kernel,
				 .size = 4096,
				 .name = strsep(&spec, "+") };

	*file = (struct module){ .kind = MODULE_FILE,
				 .path = path,
				 .build_id = bytes_of_string(path) };
	if (strcmp(symbol.name, "?"))
		symbol.start = hash_bytes(bytes_of_string(symbol.name)) >> 40 << 12;

	char *caret = strchr(symbol.name, '^');

	if (caret) {
		*caret = 0;
		symbol.qualifier = caret + 1;
	}
	return make_frame(arena, symbol, spec ? strtoull(spec, NULL, 0) : 0);
}

/* The Nth name to appear starts at 0x100 * N, and its frames are 0x10 into it. */
static const struct frame *parse_short_frame(struct arena *arena, struct intern *symbols,
					     const char *name)
{
	static const struct module app = {
		.kind = MODULE_FILE,
		.path = "/opt/app",
		.build_id = { (const uint8_t *)"\x01\x23\x45\x67\x89\xab\xcd\xef", 8 }
	};
	bool in_kernel = starts_with(name, "k:");
	struct symbol symbol = { .module = in_kernel ? &kernel : &app,
				 .start = in_kernel ? 0xffffffff81000000 : 0,
				 .size = 0x100,
				 .name = arena_strdup(arena, name + (in_kernel ? 2 : 0)) };

	symbol.start += symbol.size * intern_string(symbols, name);
	return make_frame(arena, symbol, 0x10);
}

static void push_frame(struct arena *arena, const struct stack **stack, const struct frame *frame,
		       enum stack_cut cut)
{
	struct stack *callee = arena_new(arena, struct stack);

	*callee = (struct stack){ .cut = cut, .frame = frame, .caller = *stack };
	*stack = callee;
}

const struct stack *parse_stack(const struct line *line, const char *key, struct arena *arena,
				struct intern *symbols)
{
	char *frames = arena_strdup(arena, line_text(line, key, ""));
	enum stack_cut cut = line_number(line, "cut", CUT_NONE);
	const struct stack *stack = NULL;

	while (frames && *frames)
		push_frame(arena, &stack, parse_frame(arena, strsep(&frames, ";")), cut);
	vec_for_each(word, &line->words) {
		const char *name = word_value(*word, "frame");

		if (name && !stack && !strcmp(name, "!"))
			cut = CUT_COPY_ENDED;
		else if (name)
			push_frame(arena, &stack, parse_short_frame(arena, symbols, name), cut);
	}
	return stack;
}
