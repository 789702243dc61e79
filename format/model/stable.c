#include "format/model/stable.h"

#include "format/base/util.h"

#define RUST_HASH_DIGITS 16

static const char *const clone_words[] = {
	"isra",	 "part", "constprop", "cold",	     "lto_priv", "localalias",
	"clone", "llvm", "__uniq",    "specialized", "argprom",	 "argelim",
};

/* The length of the ".WORD" or ".DIGITS" at @text, or 0. */
static size_t piece_length(const char *text, bool digits_too)
{
	if (*text++ != '.')
		return 0;

	size_t length = strcspn(text, ".])");

	if (digits_too && length && strspn(text, "0123456789") == length)
		return length + 1;
	for (size_t i = 0; i < ARRAY_SIZE(clone_words); i++)
		if (strlen(clone_words[i]) == length && !memcmp(text, clone_words[i], length))
			return length + 1;
	return 0;
}

/* The length of a suffix such as ".isra.0.cold" at @text, or 0. */
static size_t suffix_length(const char *text)
{
	size_t length = 0;

	for (size_t piece; (piece = piece_length(text + length, length));)
		length += piece;
	return length;
}

/* The same, as it stands or as a demangler wraps it. */
static size_t wrapped_length(const char *text)
{
	static const char *const wrappers[][2] = { { " [clone ", "]" }, { " (", ")" }, { "", "" } };

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++) {
		if (!starts_with(text, wrappers[i][0]))
			continue;

		size_t open = strlen(wrappers[i][0]), length = suffix_length(text + open);

		if (length && starts_with(text + open + length, wrappers[i][1]))
			return open + length + strlen(wrappers[i][1]);
	}
	return 0;
}

static size_t without_rust_hash(const char *name, size_t length)
{
	size_t tail = strlen("::h") + RUST_HASH_DIGITS;

	if (length > tail && starts_with(name + length - tail, "::h") &&
	    strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") == RUST_HASH_DIGITS)
		return length - tail;
	return length;
}

size_t stable_name_length(const char *name)
{
	size_t kept = *name ? 1 : 0;

	/* Whatever follows the last byte that belongs to no suffix is dropped. */
	for (size_t at = kept; name[at];) {
		size_t length = wrapped_length(name + at);

		at += length ?: 1;
		if (!length)
			kept = at;
	}
	return without_rust_hash(name, kept);
}
