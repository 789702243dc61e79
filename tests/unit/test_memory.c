/* The memory limit of a cgroup, from made-up hierarchies. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/io.h"
#include "record/memory.h"
#include "tests/unit/support.h"

static void put(int folder, const char *path, const char *text)
{
	AUTO_CLOSE int fd = openat(folder, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(fd_write_all(fd, bytes_of_string(text)), 0);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

static void the_lowest_limit_up_to_the_root_counts(void **state UNUSED)
{
	char mount[] = "/tmp/kt-test.XXXXXX";

	require(mkdtemp(mount));

	AUTO_CLOSE int top = open(mount, O_PATH | O_CLOEXEC);

	require(!mkdirat(top, "a", 0700) && !mkdirat(top, "a/b", 0700));
	put(top, "a/b/memory.max", "max\n");
	assert_int_equal(cgroup_memory_limit(mount, "/a/b"), UINT64_MAX);
	put(top, "a/memory.max", "5000\n");
	assert_int_equal(cgroup_memory_limit(mount, "/a/b"), 5000);
	assert_int_equal(cgroup_memory_limit(mount, "/"), UINT64_MAX);
	put(top, "memory.high", "4000\n");
	assert_int_equal(cgroup_memory_limit(mount, "/a/b"), 4000);
	put(top, "a/b/memory.stat", "cache 1\nhierarchical_memory_limit 3000\n");
	assert_int_equal(cgroup_memory_limit(mount, "/container/a/b"), 3000);
	assert_int_equal(cgroup_memory_limit(mount, "/container"), 4000);
	assert_int_equal(nftw(mount, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_lowest_limit_up_to_the_root_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
