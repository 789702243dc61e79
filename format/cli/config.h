/* Files of settings, such as ~/.ktconfig. Each program takes the section that is its own. */
#pragma once

#include "format/base/error.h"

#define CONFIG_FILE ".ktconfig"

struct config_entry {
	const char *file;
	unsigned line;
	const char *section; /* "" before the first */
	const char *key, *value;
};

struct config_reader {
	/* An error ends the reading, and gets the name of the file and the line. */
	struct error *(*accept)(void *context, const struct config_entry *entry);
	void *context;
};

/* Reads the @text of the file called @name. */
struct error *config_parse(struct bytes text, const char *name, struct config_reader reader);

/* Reads the file called @base in the home folder, if there is one. */
struct error *config_load(const char *base, struct config_reader reader);
