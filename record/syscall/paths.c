#include "record/syscall/paths.h"

#include <fcntl.h>
#include <libgen.h>

#include "format/base/io.h"
#include "format/payload/syscall/descriptor.h"

void paths_add(struct strings *paths, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_FREE char *copy = mem_strdup(path);
	/* The file may be yet to be made. */
	AUTO_FREE char *folder = real ? NULL : realpath(dirname(copy), NULL);

	strings_add(paths, path);
	if (real)
		strings_add(paths, real);
	else if (folder)
		vec_push(paths, mem_printf("%s/%s", folder[1] ? folder : "", path_base(path)));
}

/* As opposed to data that happens to spell one, or to the working directory. */
static bool holds_path(const struct plan *plan, const struct call *call, const struct piece *piece)
{
	if (piece->depth || piece->state != PIECE_WHOLE)
		return false;
	for (const struct step *step = plan->step; step < plan->step + plan->steps; step++) {
		if (step->arg != piece->slot)
			continue;
		if (step->op == OP_PATH)
			return step->arg == CALL_RESULT ||
			       (int32_t)call->args[step->arg] != AT_FDCWD;
		if (step->op == OP_STRING)
			return true;
	}
	return false;
}

static bool spells(struct bytes text, const char *path)
{
	static const char deleted[] = " (deleted)";
	size_t length = strlen(path);

	if (text.size < length || memcmp(text.data, path, length))
		return false;
	return text.size == length || (text.size == length + strlen(deleted) &&
				       !memcmp(text.data + length, deleted, strlen(deleted)));
}

static bool is_among(const struct strings *paths, struct bytes text)
{
	vec_for_each(path, paths)
		if (spells(text, *path))
			return true;
	return false;
}

static bool match_descriptors_in_memory(const struct strings *paths, const struct call *call)
{
	struct descriptors list = { 0 };
	bool found = false;

	descriptors_read(&list, call);
	vec_for_each(descriptor, &list)
		found |= descriptor->fd != AT_FDCWD && is_among(paths, descriptor->path);
	vec_deinit(&list);
	return found;
}

bool paths_match(const struct strings *paths, const struct plan *plan, struct bytes data)
{
	struct piece piece;
	struct call call;

	if (!call_parse(data, &call))
		return false;
	for (struct cursor in = cursor_over(call.pieces); piece_next(&in, &piece);)
		if (holds_path(plan, &call, &piece) && is_among(paths, piece.bytes))
			return true;
	return match_descriptors_in_memory(paths, &call);
}
