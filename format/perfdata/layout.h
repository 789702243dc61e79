/* The numbers that perf adds to the kernel's own in a perf.data. */
#pragma once

#include <linux/perf_event.h>

#include "format/base/util.h"

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_BIG_ENDIAN "2ELIFREP"
#define PERF_MAGIC_VERSION_1 "PERFFILE"
#define PERF_MAGIC_SIZE 8

/* The size that follows the magic tells the two modes apart. */
#define PERF_PIPE_HEADER_SIZE 16
#define PERF_FILE_HEADER_SIZE 104
#define PERF_FEATURE_BITS 256

#define PERF_RECORD_HEADER_SIZE 8
#define PERF_RECORD_MAX_SIZE 65535

/* A part of a file: two 64-bit numbers. */
struct perf_section {
	uint64_t offset, size;
};
#define PERF_SECTION_SIZE 16

/* Records that perf writes itself. They have no sample_id trailer, and no time. */
enum perf_tool_record {
	TOOL_FIRST = 64,
	TOOL_ATTR = TOOL_FIRST,
	TOOL_EVENT_TYPE,
	TOOL_TRACING_DATA,
	TOOL_BUILD_ID,
	TOOL_FINISHED_ROUND,
	TOOL_ID_INDEX,
	TOOL_AUXTRACE = 71,
	TOOL_THREAD_MAP = 73,
	TOOL_CPU_MAP,
	TOOL_STAT_CONFIG,
	TOOL_EVENT_UPDATE = 78,
	TOOL_TIME_CONV,
	TOOL_FEATURE,
	TOOL_COMPRESSED,
	TOOL_FINISHED_INIT,
	TOOL_COMPRESSED2,
	/* Android's simpleperf numbers its own from here, and puts a size's top half in misc. */
	TOOL_SIMPLEPERF = 32768,
};

#define EVENT_UPDATE_NAME 2

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
};

#define PERF_COMPRESSION_ZSTD 1

#define PERF_BUILD_ID_ROOM 20
/* In the misc of a build-id entry: the byte after the id is its size. */
#define PERF_BUILD_ID_HAS_SIZE (1 << 15)

#define PERF_KERNEL_NAME "[kernel.kallsyms]"
#define PERF_TRACING_MAGIC "\x17\x08\x44tracing"
