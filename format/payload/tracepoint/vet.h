/* Whether libtraceevent can print a parsed format without trapping or reading past a field. */
#pragma once

#include <event-parse.h>

#include "format/base/util.h"

/* What holds for every record: sane fields, and conversions that match their arguments. */
bool vet_format(const struct tep_event *event);

/* For a format that passed: the record has its fields, and no divisor or length is amiss. */
bool vet_record(const struct tep_event *event, struct bytes record);
