/* Finds out why the kernel refused a BPF operation. */
#pragma once

#include "format/base/error.h"

/* @step completes "failed to ...", for when nothing better than @errnum is known. */
RETURNS_ERROR struct error *refusal_explain(int errnum, const char *step);

/* For programs that are loaded and attached, but do not work. @symptom completes "they ...". */
RETURNS_ERROR struct error *refusal_dead(const char *symptom);
