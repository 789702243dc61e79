/* Growable arrays of any type. All zeroes is an empty one. Growing moves the items. */
#pragma once

#include "format/base/mem.h"

#define VEC(type)                                              \
	struct {                                               \
		type *items; /* NOLINT(*-macro-parentheses) */ \
		size_t count, capacity;                        \
	}

/* Returns @items with room for @wanted of them. */
RETURNS_NONNULL void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vec_reserve(vec, wanted)                                                 \
	((void)((!(vec)->items || (wanted) > (vec)->capacity) &&                 \
		((vec)->items = vec_grow((vec)->items, &(vec)->capacity, wanted, \
					 sizeof(*(vec)->items)))))

#define vec_push(vec, ...)                                    \
	do {                                                  \
		typeof(*(vec)->items) pushed = (__VA_ARGS__); \
		vec_reserve(vec, (vec)->count + 1);           \
		(vec)->items[(vec)->count++] = pushed;        \
	} while (0)

/* The address of item @index, after extending the array with zeroes to include it. */
#define vec_slot(vec, index)                                                             \
	({                                                                               \
		size_t slot_index = (index);                                             \
		if (unlikely(!(vec)->items || slot_index >= (vec)->count)) {             \
			vec_reserve(vec, slot_index + 1);                                \
			memset((vec)->items + (vec)->count, 0,                           \
			       (slot_index + 1 - (vec)->count) * sizeof(*(vec)->items)); \
			(vec)->count = slot_index + 1;                                   \
		}                                                                        \
		&(vec)->items[slot_index];                                               \
	})

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

/* Declares @item, a pointer to each item in turn. */
#define vec_for_each(item, vec)                                                 \
	for (__auto_type item = (vec)->items; /* NOLINT(*-macro-parentheses) */ \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                             \
	do {                                                                               \
		if ((vec)->count > 1)                                                      \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
	} while (0)

/*
 * A binary search: how many of @count sorted items @condition holds for, where it holds for the
 * first ones only. Declares @index for the condition to use.
 */
#define count_while(index, count, condition)                                              \
	({                                                                                \
		size_t search_low = 0, search_high = (count);                             \
		while (search_low < search_high) {                                        \
			const size_t index = search_low + (search_high - search_low) / 2; \
			if (condition)                                                    \
				search_low = (index) + 1;                                 \
			else                                                              \
				search_high = (index);                                    \
		}                                                                         \
		search_low;                                                               \
	})

#define vec_deinit(vec)                             \
	do {                                        \
		free((vec)->items);                 \
		(vec)->items = NULL;                \
		(vec)->count = (vec)->capacity = 0; \
	} while (0)

/* A list of strings that it owns. */
struct strings {
	char **items;
	size_t count, capacity;
};

void strings_add(struct strings *strings, const char *string);
bool strings_contain(const struct strings *strings, const char *string);
void strings_sort(struct strings *strings);

/* Adds the pieces of @text between the @separator characters, empty ones too. */
void strings_split(struct strings *strings, const char *text, char separator);

/* The caller frees the result. */
char *strings_join(const struct strings *strings, const char *separator);
void strings_deinit(struct strings *strings);
