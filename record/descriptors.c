#include "record/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#define SPARE_NEEDED 8

/* More than a step that has failed can have given back, such as loading the BPF programs. */
#define SPARE_AMPLE 64

static bool has_spare(int wanted)
{
	/* The lowest numbers are taken first, so the free ones are soon found from the top. */
	for (int fd = getdtablesize() - 1; fd >= 0 && wanted; fd--)
		wanted -= fcntl(fd, F_GETFD) < 0;
	return !wanted;
}

struct error *descriptors_check(void)
{
	if (has_spare(SPARE_NEEDED))
		return NULL;
	return error_new(
		"too few descriptors are left: the limit on open files is %d; raise it with ulimit -n",
		getdtablesize());
}

void descriptors_explain(struct error *error)
{
	if (error->misuse || strstr(error->message, "ulimit -n") || has_spare(SPARE_AMPLE))
		return;

	AUTO_FREE char *first = error->message;

	error->message = mem_printf(
		"%s\nthe limit on open files is %d, which may be the cause; raise it with ulimit -n",
		first, getdtablesize());
}
