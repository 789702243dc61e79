#include "record/bpf/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

/* Producers read the consumer's position for every record: each store costs them a cache miss. */
#define RELEASES_PER_RING 32

int ring_map(struct ring *ring, int fd, size_t size)
{
	size_t page = getpagesize();
	void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (consumer == MAP_FAILED)
		return errno;

	uint8_t *producer = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, fd, page);

	if (producer == MAP_FAILED) {
		int errnum = errno;

		munmap(consumer, page);
		return errnum;
	}
	*ring = (struct ring){ .consumer = consumer,
			       .producer = (unsigned long *)producer,
			       .data = producer + page,
			       .size = size };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (!ring->consumer)
		return;
	munmap(ring->consumer, getpagesize());
	munmap(ring->producer, getpagesize() + 2 * ring->size);
	*ring = (struct ring){};
}

void ring_begin(struct ring *ring)
{
	ring->end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

static void ring_release(struct ring *ring)
{
	__atomic_store_n(ring->consumer, ring->next, __ATOMIC_RELEASE);
}

bool ring_next(struct ring *ring, bool wait, struct bytes *record)
{
	if (ring->next - *ring->consumer >= ring->size / RELEASES_PER_RING)
		ring_release(ring);
	while (ring->next != ring->end) {
		const uint8_t *at = ring->data + (ring->next & (ring->size - 1));
		uint32_t length = __atomic_load_n((const uint32_t *)at, __ATOMIC_ACQUIRE);
		uint32_t size = length & ~(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

		if (length & BPF_RINGBUF_BUSY_BIT) {
			if (!wait)
				break;
			sched_yield();
			continue;
		}
		ring->next += BPF_RINGBUF_HDR_SZ + roundup(size, 8);
		if (!(length & BPF_RINGBUF_DISCARD_BIT)) {
			*record = bytes_of(at + BPF_RINGBUF_HDR_SZ, size);
			return true;
		}
	}
	ring_release(ring);
	return false;
}
