#include "record/syscall/shapes.h"

#include <fnmatch.h>

#include "record/syscall/vocabulary.h"

#define HIGHEST_ERRNO 255

void btf_index_init(struct btf_index *index, const struct btf *btf)
{
	*index = (struct btf_index){ .btf = btf };
	/* Backwards, so that the core kernel's type wins over a driver's of the same name. */
	for (uint32_t id = btf__type_cnt(btf) - 1; id; id--) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (type->name_off && (btf_is_composite(type) || btf_is_enum(type)))
			map_put(&index->by_hash,
				hash_bytes(
					bytes_of_string(btf__name_by_offset(btf, type->name_off))),
				id);
	}
}

void btf_index_deinit(struct btf_index *index)
{
	map_deinit(&index->by_hash);
}

static const struct btf_type *btf_find(const struct shapes *shapes, const char *name)
{
	uint32_t id = map_get(&shapes->index->by_hash, hash_bytes(bytes_of_string(name)));

	return id ? btf__type_by_id(shapes->index->btf, id) : NULL;
}

static const char *btf_name(const struct shapes *shapes, uint32_t offset)
{
	return btf__name_by_offset(shapes->index->btf, offset);
}

/* Without typedefs and qualifiers. */
static const struct btf_type *btf_plain(const struct shapes *shapes, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(shapes->index->btf, id);

	return btf_is_mod(type) || btf_is_typedef(type) ? btf_plain(shapes, type->type) : type;
}

static const struct shape *keep(struct shapes *shapes, struct shape shape)
{
	struct shape *kept = arena_new(&shapes->arena, struct shape);

	*kept = shape;
	return kept;
}

/* Numbers. */

static const struct shape *plain_number(struct shapes *shapes, uint32_t size,
					enum number_style style)
{
	AUTO_FREE char *name = mem_printf("%u %u", size, style);
	uint32_t id = intern_string(&shapes->names, name);
	const struct shape **known = vec_slot(&shapes->known, id);

	if (!*known)
		*known = keep(shapes,
			      (struct shape){ .kind = SHAPE_NUMBER, .size = size, .style = style });
	return *known;
}

static void add_enumerators(struct shapes *shapes, struct shape *shape, const struct btf_type *type)
{
	struct constant *constants =
		arena_alloc(&shapes->arena, btf_vlen(type) * sizeof(*constants));

	shape->constants = constants;
	for (const struct btf_enum *item = btf_enum(type); item < btf_enum(type) + btf_vlen(type);
	     item++)
		constants[shape->count++] = (struct constant){ btf_name(shapes, item->name_off),
							       item->val, UINT64_MAX };
}

static const struct shape *make_number(struct shapes *shapes, const struct number_type *number)
{
	const struct btf_type *type = number->btf_enum ? btf_find(shapes, number->btf_enum) : NULL;
	struct shape shape = {
		.kind = SHAPE_NUMBER,
		.size = number->size == SIZE_OF_LONG ? shapes->word : number->size,
		.style = number->style,
		.constants = number->constants,
	};

	while (shape.constants && shape.constants[shape.count].name)
		shape.count++;
	if (type && btf_is_enum(type))
		add_enumerators(shapes, &shape, type);
	return shape.count ? keep(shapes, shape) : plain_number(shapes, shape.size, shape.style);
}

/* Errors by the C library's names for them, each multiplied by @sign. */
static const struct shape *make_errno(struct shapes *shapes, int64_t sign)
{
	struct constant *constants =
		arena_alloc(&shapes->arena, HIGHEST_ERRNO * sizeof(*constants));
	struct shape shape = {
		.kind = SHAPE_NUMBER, .size = 4, .style = STYLE_SIGNED, .constants = constants
	};

	for (int errnum = 1; errnum <= HIGHEST_ERRNO; errnum++) {
		const char *name = strerrorname_np(errnum);

		if (name)
			constants[shape.count++] =
				(struct constant){ name, sign * errnum, UINT64_MAX };
	}
	return keep(shapes, shape);
}

static const struct shape *resize(struct shapes *shapes, const struct shape *shape, uint32_t size)
{
	if (!shape || shape->kind != SHAPE_NUMBER || shape->size == size)
		return shape;

	struct shape resized = *shape;

	resized.size = size;
	return keep(shapes, resized);
}

/* Structs from BTF. */

struct layout {
	const char *name;
	struct strings words; /* see struct compound_type; someone else's */
	VEC(struct member) members;
};

static const struct shape *convert_struct(struct shapes *shapes, const struct btf_type *type,
					  struct layout layout);

static const struct shape *convert(struct shapes *shapes, uint32_t id);

static const struct shape *convert_array(struct shapes *shapes, const struct btf_array *array)
{
	const struct btf_type *item = btf_plain(shapes, array->type);
	const struct shape *inner = convert(shapes, array->type);

	if (!inner || !inner->size)
		return NULL;

	struct shape shape = { .kind = SHAPE_BYTES, .size = array->nelems * inner->size };

	if (!strcmp(btf_name(shapes, item->name_off), "char")) {
		shape.kind = SHAPE_TEXT;
	} else if (inner->size > 1) {
		shape.kind = SHAPE_ARRAY;
		shape.inner = inner;
	}
	return keep(shapes, shape);
}

static const struct shape *convert(struct shapes *shapes, uint32_t id)
{
	const struct btf_type *type = btf_plain(shapes, id);

	if (btf_is_ptr(type))
		return plain_number(shapes, 8, STYLE_ADDRESS);
	if (btf_is_array(type))
		return convert_array(shapes, btf_array(type));
	if (btf_is_composite(type))
		return convert_struct(shapes, type,
				      (struct layout){ .name = btf_name(shapes, type->name_off) });
	if (btf_is_int(type) && type->size <= 8)
		return plain_number(shapes, type->size,
				    btf_int_encoding(type) & BTF_INT_SIGNED ? STYLE_SIGNED :
									      STYLE_UNSIGNED);
	if (!btf_is_enum(type))
		return NULL;

	struct shape shape = { .kind = SHAPE_NUMBER, .size = type->size, .style = STYLE_SIGNED };

	add_enumerators(shapes, &shape, type);
	return keep(shapes, shape);
}

/* The type that the vocabulary gives a member: NULL if none, and "" if it is left out. */
static const char *type_of_member(const struct layout *layout, const char *name)
{
	vec_for_each(word, &layout->words) {
		if (**word == '-' && !strcmp(*word + 1, name))
			return "";
		if (starts_with(*word, name) && (*word)[strlen(name)] == '=')
			return *word + strlen(name) + 1;
	}
	for (const struct member_type *rule = member_types; rule->parent; rule++)
		if (!strcmp(rule->parent, layout->name) && !fnmatch(rule->member, name, 0))
			return rule->type;
	return NULL;
}

static const struct shape *convert_member(struct shapes *shapes, const struct layout *parent,
					  const char *name, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(shapes->index->btf, id);

	if (*name == '_' || !strcmp(name, "pad") || starts_with(name, "resv") ||
	    strstr(name, "spare") || strstr(name, "reserved"))
		return NULL;
	/* What is said of the parent's members holds for a struct that is declared within it. */
	if (btf_is_composite(type) && !type->name_off)
		return convert_struct(
			shapes, type,
			(struct layout){ .name = parent->name, .words = parent->words });

	const struct shape *own = convert(shapes, id);
	const char *better = type_of_member(parent, name);

	if (!better)
		return own;
	return own ? resize(shapes, shapes_find(shapes, better), own->size) :
		     shapes_find(shapes, better);
}

/* The index of the member that is called @name, or is nameless and holds one that is; or -1. */
static int find_member(const struct shapes *shapes, const struct btf_type *type, const char *name)
{
	for (int i = 0; btf_is_composite(type) && i < (int)btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		if (member->name_off ?
			    !strcmp(btf_name(shapes, member->name_off), name) :
			    find_member(shapes, btf_plain(shapes, member->type), name) >= 0)
			return i;
	}
	return -1;
}

/* The member of a union that the words choose, or else its first. */
static uint32_t choose_member(const struct shapes *shapes, const struct layout *layout,
			      const struct btf_type *type)
{
	vec_for_each(word, &layout->words) {
		int index = find_member(shapes, type, *word);

		if (index >= 0)
			return index;
	}
	return 0;
}

/* The members of a nameless member are taken as the parent's own. */
static void gather_members(struct shapes *shapes, struct layout *layout,
			   const struct btf_type *type, uint32_t base)
{
	uint32_t first = btf_is_union(type) ? choose_member(shapes, layout, type) : 0;

	for (uint32_t i = first; i < btf_vlen(type); i++) {
		const struct btf_member *from = &btf_members(type)[i];
		const struct btf_type *inner = btf_plain(shapes, from->type);
		struct member member = {
			.name = btf_name(shapes, from->name_off),
			.bit_offset = base + btf_member_bit_offset(type, i),
			.bit_size = btf_member_bitfield_size(type, i),
		};

		if (*member.name)
			member.shape = convert_member(shapes, layout, member.name, from->type);
		else if (btf_is_composite(inner))
			gather_members(shapes, layout, inner, member.bit_offset);
		if (member.shape && (member.shape->size || i + 1 == btf_vlen(type)))
			vec_push(&layout->members, member);
		if (btf_is_union(type))
			break;
	}
}

static const struct shape *finish_struct(struct shapes *shapes, struct layout *layout,
					 uint32_t size)
{
	struct bytes members = bytes_of(layout->members.items,
					layout->members.count * sizeof(*layout->members.items));
	struct shape shape = {
		.kind = SHAPE_STRUCT,
		.size = layout->members.count && !vec_last(&layout->members).shape->size ? 0 : size,
		.count = layout->members.count,
		.members = (const struct member *)arena_bytes(&shapes->arena, members).data,
	};

	vec_deinit(&layout->members);
	return shape.count ? keep(shapes, shape) : NULL;
}

static const struct shape *convert_struct(struct shapes *shapes, const struct btf_type *type,
					  struct layout layout)
{
	gather_members(shapes, &layout, type, 0);
	return finish_struct(shapes, &layout, type->size);
}

/* Whether a struct has the same layout in both ABIs. */
static bool is_portable(const char *name)
{
	static const char *const portable[] = {
		"pollfd",	  "epoll_event", "statx",    "new_utsname",
		"linux_dirent64", "rlimit64",	 "open_how", "clone_args",
		"termios",	  "termios2",	 "winsize",  "sched_param",
	};

	for (size_t i = 0; i < ARRAY_SIZE(portable); i++)
		if (!strcmp(name, portable[i]))
			return true;
	return false;
}

static const struct shape *make_btf_struct(struct shapes *shapes, const char *text)
{
	const char *space = strchrnul(text, ' ');
	AUTO_FREE char *name = mem_strndup(text, space - text);
	AUTO(strings_deinit) struct strings words = { 0 };
	const struct btf_type *type = btf_find(shapes, name);

	if (!type || !btf_is_composite(type) || (shapes->word != 8 && !is_portable(name)))
		return NULL;
	if (*space)
		strings_split(&words, space + 1, ' ');
	/* This kernel is older than the member that is asked for. */
	if (btf_is_union(type) && words.count && find_member(shapes, type, words.items[0]) < 0)
		return NULL;
	return convert_struct(shapes, type, (struct layout){ .name = name, .words = words });
}

/* The vocabulary. */

static const struct shape *make_listed_struct(struct shapes *shapes,
					      const struct compound_type *compound)
{
	AUTO(strings_deinit) struct strings parts = { 0 };
	struct layout layout = { 0 };

	if (shapes->word != 8)
		return NULL;
	strings_split(&parts, compound->inner, ',');
	vec_for_each(part, &parts) {
		char *rest, *type = strtok_r(*part, " ", &rest), *name = strtok_r(NULL, "@", &rest);
		struct member member = { arena_strdup(&shapes->arena, name),
					 shapes_find(shapes, type), 8 * strtoul(rest, NULL, 10),
					 0 };

		if (member.shape)
			vec_push(&layout.members, member);
	}
	return finish_struct(shapes, &layout, compound->size);
}

static const struct shape *make_compound(struct shapes *shapes,
					 const struct compound_type *compound)
{
	struct shape shape = { .kind = compound->kind,
			       .size = compound->size,
			       .first = compound->first };

	if (compound->kind == SHAPE_STRUCT)
		return strchr(compound->inner, '@') ? make_listed_struct(shapes, compound) :
						      make_btf_struct(shapes, compound->inner);
	if (compound->inner && !(shape.inner = shapes_find(shapes, compound->inner)))
		return NULL;
	return keep(shapes, shape);
}

/* "T*" or "T[]", whose suffix has @length characters. */
static const struct shape *make_derived(struct shapes *shapes, const char *name, size_t length,
					struct shape shape)
{
	AUTO_FREE char *inner = mem_strndup(name, strlen(name) - length);

	shape.inner = shapes_find(shapes, inner);
	return shape.inner ? keep(shapes, shape) : NULL;
}

/* "T:BYTES" or "T:long". */
static const struct shape *make_resized(struct shapes *shapes, const char *name, const char *colon)
{
	AUTO_FREE char *inner = mem_strndup(name, colon - name);

	return resize(shapes, shapes_find(shapes, inner),
		      strcmp(colon, ":long") ? strtoul(colon + 1, NULL, 10) : shapes->word);
}

static const struct shape *make(struct shapes *shapes, const char *name)
{
	const struct number_type *const lists[] = { plain_numbers, file_numbers, net_numbers,
						    task_numbers, netlink_numbers };
	const struct compound_type *const compounds[] = { compound_types, signal_types,
							  socket_types, netlink_types };
	const char *colon = strchr(name, ':');

	if (ends_with(name, "*"))
		return make_derived(shapes, name, 1,
				    (struct shape){ .kind = SHAPE_POINTER, .size = shapes->word });
	if (ends_with(name, "[]"))
		return make_derived(shapes, name, 2, (struct shape){ .kind = SHAPE_ARRAY });
	if (colon)
		return make_resized(shapes, name, colon);
	if (!strcmp(name, "errno") || !strcmp(name, "negative_errno"))
		return make_errno(shapes, starts_with(name, "negative") ? -1 : 1);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct number_type *number = lists[i]; number->name; number++)
			if (!strcmp(number->name, name))
				return make_number(shapes, number);
	for (size_t i = 0; i < ARRAY_SIZE(compounds); i++)
		for (const struct compound_type *compound = compounds[i]; compound->name;
		     compound++)
			if (!strcmp(compound->name, name))
				return make_compound(shapes, compound);
	return make_btf_struct(shapes, name);
}

/* Rules and forms. */

/* The index of the member called @name, or else the number of members. */
static uint32_t member_index(const struct shape *shape, const char *name)
{
	uint32_t index = 0;

	while (index < shape->count && strcmp(shape->members[index].name, name))
		index++;
	return index;
}

/* False if this kernel lacks a member or a type that the rule names. */
static bool make_rule(struct shapes *shapes, const struct shape *shape,
		      const struct type_rule *from, struct shape_rule *rule)
{
	*rule = (struct shape_rule){ .mask = from->mask, .low = from->low, .high = from->high };
	if (!strcmp(from->subject, "written"))
		rule->subject = SUBJECT_WRITTEN;
	else if (!strcmp(from->subject, "size"))
		rule->subject = SUBJECT_SIZE;
	else
		rule->subject = SUBJECT_MEMBER + member_index(shape, from->subject);
	if (from->instead)
		rule->instead = shapes_find(shapes, from->instead);
	else
		rule->hidden = member_index(shape, from->hidden);
	return rule->subject < SUBJECT_MEMBER + shape->count &&
	       (from->instead ? !!rule->instead : rule->hidden < shape->count);
}

static const struct shape *refine(struct shapes *shapes, const struct shape *plain,
				  const char *name)
{
	const struct type_rule *const lists[] = { type_rules, signal_rules, socket_rules,
						  netlink_rules };
	struct shape_rule rules[SIGNATURE_MAX_RULES];
	struct shape shape = *plain;
	uint32_t count = 0;

	for (const struct type_form *form = type_forms; form->type; form++)
		if (!strcmp(form->type, name))
			shape.form = form->form;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct type_rule *rule = lists[i];
		     rule->type && count < ARRAY_SIZE(rules); rule++)
			if (!strcmp(rule->type, name))
				count += make_rule(shapes, plain, rule, &rules[count]);
	if (count) {
		struct shape_rule *kept = arena_alloc(&shapes->arena, count * sizeof(*rules));

		shape.rules = memcpy(kept, rules, count * sizeof(*rules));
		shape.rule_count = count;
	}
	return count || shape.form != plain->form ? keep(shapes, shape) : plain;
}

const struct shape *shapes_find(struct shapes *shapes, const char *name)
{
	bool added;
	uint32_t id = intern_add(&shapes->names, bytes_of_string(name), &added);

	if (added) {
		const struct shape *shape = make(shapes, name);

		if (shape)
			shape = refine(shapes, shape, name);
		*vec_slot(&shapes->known, id) = shape;
	}
	return *vec_slot(&shapes->known, id);
}

void shapes_deinit(struct shapes *shapes)
{
	intern_deinit(&shapes->names);
	vec_deinit(&shapes->known);
	arena_deinit(&shapes->arena);
}
