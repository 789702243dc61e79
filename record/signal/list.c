#include "record/signal/list.h"

#include <strings.h>

#include "format/base/parse.h"
#include "format/payload/signal.h"

/* By its number, or by its name in any case, with or without "SIG". */
static bool names_signal(const char *word, int signal)
{
	AUTO_FREE char *number = mem_printf("%d", signal);
	AUTO_BUF struct buf spelled = { 0 };

	signal_put_name(&spelled, signal);

	const char *name = buf_string(&spelled);

	return !strcmp(word, number) || !strcasecmp(word, name) ||
	       !strcasecmp(word, name + strlen("SIG"));
}

static struct error *add_word(const char *word, uint64_t *named)
{
	if (!strcmp(word, "all"))
		*named = UINT64_MAX;
	if (!strcmp(word, "all") || !strcmp(word, "none"))
		return NULL;
	for (int signal = 1; signal <= SIGNAL_LAST; signal++) {
		if (names_signal(word, signal)) {
			*named |= SIGNAL_BIT(signal);
			return NULL;
		}
	}
	return error_misuse(
		"-e signal=: no signal is called '%s'; give names such as SEGV or SIGRT_2, numbers, all or none",
		word);
}

struct error *signal_list_parse(const char *list, uint64_t *unwanted)
{
	AUTO(strings_deinit) struct strings words = { 0 };
	bool negated = *list == '!';
	uint64_t named = 0;

	if (!list[negated])
		return error_misuse("-e signal= needs a list of signals, all or none");
	parse_list(&words, list + negated);
	vec_for_each(word, &words)
		TRY(add_word(*word, &named));
	*unwanted = negated ? named : ~named;
	return NULL;
}
