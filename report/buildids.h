/* The binaries that have a frame in some event. */
#pragma once

#include "format/base/intern.h"
#include "report/consumer.h"
#include "report/table.h"

/* All zeroes is an empty list. */
struct buildids {
	struct intern modules;
};

struct consumer buildids_consumer(struct buildids *list);
void buildids_deinit(struct buildids *list);

/* In JSON it is the member "buildids", after a comma. */
void buildids_print(const struct buildids *list, const struct style *style, struct output *output);
