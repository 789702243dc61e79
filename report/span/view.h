/* kt-report --span. */
#pragma once

#include "report/view.h"

struct error *view_spans(const struct job *job);
