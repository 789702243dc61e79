#include "format/base/vec.h"

#include "format/base/buf.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(MAX(wanted, *capacity * 2), 8);
	return mem_resize(items, *capacity, item_size);
}

void strings_add(struct strings *strings, const char *string)
{
	vec_push(strings, mem_strdup(string));
}

bool strings_contain(const struct strings *strings, const char *string)
{
	vec_for_each(item, strings)
		if (!strcmp(*item, string))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *strings)
{
	vec_sort(strings, compare_strings);
}

void strings_split(struct strings *strings, const char *text, char separator)
{
	for (;;) {
		const char *end = strchrnul(text, separator);

		vec_push(strings, mem_strndup(text, end - text));
		if (!*end)
			return;
		text = end + 1;
	}
}

char *strings_join(const struct strings *strings, const char *separator)
{
	struct buf joined = { 0 };

	for (size_t i = 0; i < strings->count; i++) {
		buf_puts(&joined, i ? separator : "");
		buf_puts(&joined, strings->items[i]);
	}
	return buf_string(&joined);
}

void strings_deinit(struct strings *strings)
{
	vec_for_each(item, strings)
		free(*item);
	vec_deinit(strings);
}
