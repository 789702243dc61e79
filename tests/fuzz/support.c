#include "tests/fuzz/support.h"

#include <getopt.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/io.h"
#include "format/cli/reading.h"
#include "format/container/chunk.h"

/* Where the header of a chunk has its sizes and checksums. */
enum {
	AT_FLAGS = 11,
	AT_STORED_SIZE = 24,
	AT_RAW_SIZE = 28,
	AT_BODY_SUM = 56,
	AT_HEADER_SUM = 60
};

const char *fuzz_file(struct bytes content)
{
	static char path[32];
	static int fd = -1;

	fd_close(&fd);
	fd = memfd_create("input", MFD_CLOEXEC);
	fuzz_require(fd >= 0 && !fd_write_all(fd, content));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static void store(uint8_t *at, uint32_t value)
{
	value = htole32(value);
	memcpy(at, &value, sizeof(value));
}

static uint8_t *next_sync(uint8_t *from, uint8_t *end)
{
	return memmem(from, end - from, CHUNK_SYNC, CHUNK_SYNC_SIZE) ?: end;
}

void fuzz_mend_trace(struct buf *out, struct bytes trace)
{
	uint8_t *start = buf_room(out, trace.size), *end = start + trace.size;

	buf_put(out, trace.data, trace.size);
	for (uint8_t *header = next_sync(start, end); end - header >= CHUNK_HEADER_SIZE;) {
		uint8_t *body = header + CHUNK_HEADER_SIZE, *next = next_sync(body, end);

		store(header + AT_STORED_SIZE, next - body);
		if (!(header[AT_FLAGS] & CHUNK_ZSTD))
			store(header + AT_RAW_SIZE, next - body);
		store(header + AT_BODY_SUM, chunk_checksum(bytes_of(body, next - body)));
		store(header + AT_HEADER_SUM, chunk_checksum(bytes_of(header, AT_HEADER_SUM)));
		header = next;
	}
}

static int run_reader(int (*reader)(int, char **), const char *path, const char *options)
{
	AUTO(strings_deinit) struct strings words = { 0 };

	strings_add(&words, "reader");
	strings_split(&words, options, ' ');
	strings_add(&words, "-i");
	strings_add(&words, path);

	AUTO_FREE char **argv = mem_zalloc(words.count + 1, sizeof(char *));

	/* In the options, @ stands for the input. */
	for (size_t i = 0; i < words.count; i++)
		argv[i] = strcmp(words.items[i], "@") ? words.items[i] : vec_last(&words);
	optind = 0;
	return reader((int)words.count, argv);
}

/*
 * Options may name a field or an event that the input lacks. If they are misuse with no input at
 * all, they are stale, and nothing is being read.
 */
static void try_options(int (*reader)(int, char **), const char *path, const char *options)
{
	if (run_reader(reader, path, options) == EXIT_MISUSE)
		fuzz_require(run_reader(reader, "/nonexistent", options) != EXIT_MISUSE);
}

void fuzz_reader(int (*reader)(int, char **), struct bytes input, const char *const *options,
		 size_t count)
{
	const char *path = fuzz_file(input);

	for (size_t i = 0; i < count; i++)
		if (&fuzz_replaying || i == input.size % count)
			try_options(reader, path, options[i]);
}
