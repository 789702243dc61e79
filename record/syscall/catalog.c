#include "record/syscall/catalog.h"

#include "record/syscall/table.h"

#define X32_BIT 0x40000000
/* A program that tries every number must not exhaust the recorder's memory. */
#define MAX_UNLISTED 4096
#define RAW_PROTOTYPE \
	"hexlong arg1, hexlong arg2, hexlong arg3, hexlong arg4, hexlong arg5, hexlong arg6"

struct builder {
	const struct catalog_options *options;
	struct catalog *catalog;
	struct shapes *shapes;
	uint32_t variants, choices;
	bool *served; /* for each wanted pattern: whether it selects a call that is not excluded */
};

/* A call as one ABI has it. */
struct subject {
	const char *name, *abi;
	uint32_t number, traits;
};

static void entry_fill(struct catalog *catalog, struct catalog_entry *entry,
		       const struct subject *subject, struct signature signature)
{
	AUTO_BUF struct buf detail = { 0 };

	signature.abi = subject->abi;
	signature.number = subject->number;
	if (strcmp(subject->abi, NATIVE_ABI))
		signature.flags |= SIGNATURE_FOREIGN;
	signature_encode(&signature, &detail);
	entry->schema.source = catalog->source;
	entry->schema.name = arena_strdup(&catalog->arena, subject->name);
	entry->schema.detail = arena_bytes(&catalog->arena, buf_bytes(&detail));
	entry->count = signature.count;
	for (uint32_t i = 0; i < signature.count; i++)
		entry->bits[i] = 8 * signature.parameters[i].shape->size;
}

/* For a call of which only the registers are known. */
static void entry_fill_raw(struct catalog *catalog, struct catalog_entry *entry,
			   const struct subject *subject)
{
	static const char *const names[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };
	static const struct shape word = { .kind = SHAPE_NUMBER, .size = 8, .style = STYLE_HEX };
	static const struct shape result = { .kind = SHAPE_NUMBER,
					     .size = 8,
					     .style = STYLE_SIGNED };
	struct signature signature = { .result = &result, .count = CALL_ARGS };

	for (uint32_t i = 0; i < CALL_ARGS; i++)
		signature.parameters[i] = (struct parameter){ names[i], &word };
	entry_fill(catalog, entry, subject, signature);
}

static uint8_t plan_flags(uint32_t traits)
{
	return PLAN_SELECTED | (traits & NO_RETURN ? PLAN_NO_RETURN : 0) |
	       (traits & FORKS ? PLAN_FORKS : 0) | (traits & EXECS ? PLAN_EXECS : 0) |
	       (traits & SETS_REGISTERS ? PLAN_SETS_REGISTERS : 0) |
	       (traits & SIGNAL_FRAME ? PLAN_SIGNAL_FRAME : 0);
}

static void install(struct builder *builder, uint32_t kind, const struct subject *subject,
		    const struct prototype *prototype)
{
	struct catalog *catalog = builder->catalog;

	entry_fill(catalog, &catalog->entries[kind], subject, prototype->signature);
	catalog->entries[kind].replaced = prototype->replaced;
	if (builder->shapes->word == 8)
		catalog->entries[kind].ignored = ignored_arguments_of(subject->name);
	catalog->rules.plans[kind] = prototype->plan;
	catalog->rules.plans[kind].flags = plan_flags(subject->traits);
	for (uint32_t i = 0; subject->traits & RECEIVES && i < prototype->signature.count; i++)
		if (!strcmp(prototype->signature.parameters[i].name, "flags"))
			catalog->rules.plans[kind].message_flags = i;
}

static struct error *add_choices(struct builder *builder, struct plan *plan,
				 const struct syscall_variant *variant, uint32_t kind)
{
	if (kind == KINDS || builder->choices + variant->count > MAX_CHOICES ||
	    plan->choices + variant->count > PLAN_MAX_CHOICES)
		return error_new("the table has too many variants of %s", variant->name);
	plan->selector = variant->selector;
	plan->selector_mask = variant->mask;
	plan->choices += variant->count;
	for (size_t i = 0; i < variant->count; i++)
		builder->catalog->rules.choices[builder->choices++] =
			(struct choice){ variant->values[i], kind };
	return NULL;
}

/* Lets the plan of @kind choose among the variants called @name. */
static struct error *add_variants(struct builder *builder, uint32_t kind,
				  const struct subject *subject, const char *name)
{
	struct plan *plan = &builder->catalog->rules.plans[kind];
	const struct syscall_variant *first = syscall_variants, *end;
	uint32_t first_kind = KIND_VARIANTS + builder->variants;

	while (first->name && strcmp(first->name, name))
		first++;
	if (builder->shapes->word != 8 && !first->both_abis)
		return NULL;
	plan->first_choice = builder->choices;
	for (end = first; end->name && !strcmp(end->name, name); end++) {
		uint32_t own = KIND_VARIANTS + builder->variants++;
		struct prototype prototype;

		TRY(add_choices(builder, plan, end, own));
		TRY(prototype_compile(end->prototype, builder->shapes, &builder->options->policy,
				      &prototype));
		install(builder, own, subject, &prototype);
	}
	/* Only now, since the choices of one plan are adjacent. */
	for (const struct syscall_variant *variant = first; variant < end; variant++)
		if (variant->narrower)
			TRY(add_variants(builder, first_kind + (variant - first), subject,
					 variant->narrower));
	return NULL;
}

/* With no @text, its registers are recorded as they are. */
static struct error *add_call(struct builder *builder, uint32_t kind, const struct subject *subject,
			      const char *text)
{
	struct prototype prototype;

	TRY(prototype_compile(text ?: RAW_PROTOTYPE, builder->shapes, &builder->options->policy,
			      &prototype));

	const uint32_t traits = subject->traits | prototype.traits;

	if (!subset_includes(builder->options->subset, subject->name, traits)) {
		builder->catalog->rules.plans[kind].flags = 0;
		return NULL;
	}
	subset_credit(builder->options->subset, subject->name, traits, builder->served);
	install(builder, kind, subject, &prototype);
	return text ? add_variants(builder, kind, subject, subject->name) : NULL;
}

static struct error *add_native_calls(struct builder *builder)
{
	for (const struct syscall_row *row = syscall_rows; row->name; row++) {
		struct subject subject = { row->name, NATIVE_ABI, row->NATIVE_NUMBER, row->traits };

		if (row->NATIVE_NUMBER != ABSENT)
			TRY(add_call(builder, KIND_NATIVE + subject.number, &subject,
				     row->prototype));
	}
	return NULL;
}

static struct error *add_compat_calls(struct builder *builder)
{
	for (uint32_t number = 0; number < ABI_NUMBERS; number++) {
		bool alike;
		const char *name = compat_syscall_name(number, &alike);
		const struct syscall_row *row = syscall_rows;

		if (!name)
			continue;
		while (row->name && strcmp(row->name, name))
			row++;

		/* Only the 32-bit ABI has the older sigreturn, so it has no row. */
		uint32_t traits = strcmp(name, "sigreturn") ? row->traits : SETS_REGISTERS;
		const char *prototype = alike ? row->prototype : NULL;

		/* Its signal frame has another layout. */
		if (traits & SIGNAL_FRAME)
			prototype = "";
		TRY(add_call(builder, KIND_COMPAT + number,
			     &(struct subject){ name, COMPAT_ABI, number, traits & ~SIGNAL_FRAME },
			     prototype));
	}
	return NULL;
}

static struct error *add_calls(const struct catalog_options *options, struct catalog *catalog)
{
	AUTO(btf_index_deinit) struct btf_index index;
	AUTO(shapes_deinit) struct shapes native = { .index = &index, .word = 8 };
	AUTO(shapes_deinit) struct shapes compat = { .index = &index, .word = 4 };
	const struct strings *wanted = &options->subset->wanted;
	AUTO_FREE bool *served = mem_zalloc(wanted->count + 1, sizeof(*served));
	struct builder builder = {
		.options = options, .catalog = catalog, .shapes = &native, .served = served
	};

	btf_index_init(&index, options->btf);
	TRY(add_native_calls(&builder));
	builder.shapes = &compat;
	TRY(add_compat_calls(&builder));
	for (size_t i = 0; i < wanted->count; i++)
		if (!served[i] && strcmp(wanted->items[i], "none"))
			return error_misuse("the list of syscalls excludes all that '%s' selects",
					    wanted->items[i]);
	return NULL;
}

struct error *catalog_create(const struct catalog_options *options, struct catalog **catalog)
{
	struct catalog *made = mem_new(struct catalog);

	made->source = options->source;
	made->rules.can_cast =
		btf__find_by_name_kind(options->btf, "bpf_rdonly_cast", BTF_KIND_FUNC) > 0;
	entry_fill_raw(made, &made->entries[KIND_ANY],
		       &(struct subject){ .name = "syscalls", .abi = NATIVE_ABI });
	/* Calls without a name are recorded unless some were picked by name. */
	if (subset_includes(options->subset, "", 0))
		for (uint32_t kind = KIND_UNKNOWN; kind < KIND_VARIANTS; kind++)
			made->rules.plans[kind].flags = PLAN_SELECTED | PLAN_SETS_REGISTERS;

	struct error *error = add_calls(options, made);

	if (error)
		catalog_destroy(take(made));
	*catalog = made;
	return error;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	map_deinit(&catalog->unlisted);
	arena_deinit(&catalog->arena);
	free(catalog);
}

const struct schema *catalog_schema(const struct catalog *catalog, uint32_t kind)
{
	return &catalog->entries[catalog->entries[kind].schema.name ? kind : KIND_ANY].schema;
}

static uint64_t unlisted_key(bool compat, uint32_t number)
{
	return 2 * (uint64_t)number + compat;
}

static const struct catalog_entry *add_unlisted(struct catalog *catalog, bool compat,
						int32_t number)
{
	bool x32 = !compat && !strcmp(NATIVE_ABI, "x86_64") && number >> 10 == X32_BIT >> 10;
	struct subject subject = {
		.abi = compat ? COMPAT_ABI :
		       x32    ? "x32" :
				NATIVE_ABI,
		.number = x32 ? number - X32_BIT : number,
	};
	AUTO_FREE char *name = compat || x32 ?
				       mem_printf("%s_syscall_%u", subject.abi, subject.number) :
				       mem_printf("syscall_%u", subject.number);
	struct catalog_entry *entry = arena_new(&catalog->arena, struct catalog_entry);

	subject.name = name;
	entry_fill_raw(catalog, entry, &subject);
	map_put_pointer(&catalog->unlisted, unlisted_key(compat, number), entry);
	return entry;
}

const struct catalog_entry *catalog_find(struct catalog *catalog, const struct call_record *record)
{
	const struct catalog_entry *entry = &catalog->entries[record->plan];
	bool compat = record->flags & RECORD_COMPAT;

	if (likely(entry->schema.name))
		return entry;
	entry = map_get_pointer(&catalog->unlisted, unlisted_key(compat, record->number));
	if (entry)
		return entry;
	return catalog->unlisted.count < MAX_UNLISTED ?
		       add_unlisted(catalog, compat, record->number) :
		       &catalog->entries[KIND_ANY];
}
