#include "record/perf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/perf/kernel.h"

int perf_ring_map(struct perf_ring *ring, int cpu, size_t pages, size_t wake_bytes)
{
	struct perf_event_attr attr = perf_dummy_attr();
	size_t page = getpagesize();

	attr.watermark = 1;
	attr.wakeup_watermark = wake_bytes;

	AUTO_CLOSE int fd = perf_open(&attr, 0, cpu, 0);
	void *memory =
		fd < 0 ? MAP_FAILED :
			 mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return errno;
	*ring = (struct perf_ring){
		.fd = fd_take(&fd),
		.control = memory,
		.data = (uint8_t *)memory + page,
		.size = pages * page,
	};
	return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, ring->size + getpagesize());
	ring->control = NULL;
	fd_close(&ring->fd);
	buf_deinit(&ring->joined);
}

size_t perf_ring_begin(struct perf_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	return ring->head - ring->tail;
}

bool perf_ring_was_full(const struct perf_ring *ring, uint64_t start, size_t size)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - start + size >=
	       ring->size;
}

struct bytes perf_ring_next(struct perf_ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
	if (ring->tail == ring->head)
		return bytes_of(NULL, 0);

	/* Records are aligned to 8 bytes, so a header never wraps. */
	size_t at = ring->tail & (ring->size - 1);
	size_t size = ((const struct perf_event_header *)(ring->data + at))->size;
	size_t first = MIN(size, ring->size - at);

	ring->tail += size;
	if (first == size)
		return bytes_of(ring->data + at, size);
	ring->joined.size = 0;
	buf_put(&ring->joined, ring->data + at, first);
	buf_put(&ring->joined, ring->data, size - first);
	return buf_bytes(&ring->joined);
}
