/* The rest of the shell pipeline that the recorder writes into. */
#pragma once

#include "record/target.h"

/* If @fd is a pipe, adds the processes that read it, those that read their output, and so on. */
void bystanders_find(int fd, struct numbers *pids);
