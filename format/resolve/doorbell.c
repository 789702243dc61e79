#include "format/resolve/doorbell.h"

#include <time.h>

void doorbell_init(struct doorbell *doorbell, void (*also)(void *context), void *context)
{
	pthread_condattr_t attributes;

	*doorbell = (struct doorbell){ .also = also, .context = context };
	pthread_mutex_init(&doorbell->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&doorbell->rung, &attributes);
	pthread_condattr_destroy(&attributes);
}

void doorbell_deinit(struct doorbell *doorbell)
{
	pthread_cond_destroy(&doorbell->rung);
	pthread_mutex_destroy(&doorbell->lock);
}

void doorbell_ring(struct doorbell *doorbell)
{
	pthread_mutex_lock(&doorbell->lock);
	doorbell->pending = true;
	pthread_mutex_unlock(&doorbell->lock);
	pthread_cond_signal(&doorbell->rung);
	if (doorbell->also)
		doorbell->also(doorbell->context);
}

void doorbell_wait(struct doorbell *doorbell, uint64_t timeout)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	timeout += until.tv_nsec;
	until.tv_sec += (time_t)(timeout / NSEC_PER_SEC);
	until.tv_nsec = (long)(timeout % NSEC_PER_SEC);
	pthread_mutex_lock(&doorbell->lock);
	for (int late = 0; !doorbell->pending && !late;)
		late = pthread_cond_timedwait(&doorbell->rung, &doorbell->lock, &until);
	doorbell->pending = false;
	pthread_mutex_unlock(&doorbell->lock);
}
