/* What the two forms of a comparison's output share: text.c is for people, data.c for programs. */
#pragma once

#include "report/gate/comparison.h"

/* The tables that findings are shown in, in their order. */
enum finding_class {
	CLASS_EVENT, /* one table for each metric */
	CLASS_SPAN,
	CLASS_COUNTER,
};

struct gate_printer {
	const struct comparison *comparison;
	const struct keyset *keys;
	const struct style *style;
	struct output *output;
	VEC(const struct finding *) order; /* by table; the total, regressions, the rest */
};

void gate_print_text(const struct gate_printer *printer);
void gate_print_json(const struct gate_printer *printer);
void gate_print_csv(const struct gate_printer *printer);

enum finding_class finding_class(const struct finding *finding);

/* Whether its change is only cost that came from other rows, or went to them. */
bool finding_has_moved(const struct finding *finding);

/* "added", "moved", "slower", ...; NULL if no change is significant. */
const char *finding_status(const struct finding *finding);

const char *verdict_name(enum verdict verdict);

/* "turns" or "together". */
const char *comparison_pairing(const struct comparison *comparison);
