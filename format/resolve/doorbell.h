/* How workers and loaders tell the tracking thread that something is finished. */
#pragma once

#include <pthread.h>

#include "format/base/util.h"

struct doorbell {
	void (*also)(void *context); /* optional; called at each ring, on the thread that rings */
	void *context;

	pthread_mutex_t lock;
	pthread_cond_t rung;
	bool pending;
};

void doorbell_init(struct doorbell *doorbell, void (*also)(void *context), void *context);
void doorbell_deinit(struct doorbell *doorbell);
void doorbell_ring(struct doorbell *doorbell);

/* Returns once it has been rung since the last wait, or after @timeout nanoseconds. */
void doorbell_wait(struct doorbell *doorbell, uint64_t timeout);
