/* The view that ~/.ktconfig chooses for a command line that asks for none. */
#pragma once

#include "report/options.h"

/* Leaves @options alone if the file chooses nothing. What is wrong with it gets a warning. */
void default_view_apply(struct options *options);
