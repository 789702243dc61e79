/*
 * Keeps tasks that were filtered out from being named by the events of those that were not: as the
 * parent in a FORK, as a waker, or as the next task of a sched_switch. One redactor serves one run.
 */
#pragma once

#include "format/query/filter.h"

struct redactor;

/* @filter must outlive it. */
struct redactor *redactor_create(const struct filter *filter);

/* Accepts NULL. */
void redactor_destroy(struct redactor *redactor);

/* Takes each event that passed the filter, in order. Its data is then valid until the next call. */
void redactor_apply(struct redactor *redactor, struct event *event);

/* Takes from a run's notes what could name a task. Returns how many are gone altogether. */
size_t redact_notes(struct strings *notes);
