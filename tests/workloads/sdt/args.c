/* Passes values of every kind, in whatever operands the compiler chooses. */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/sdt/probes.h"

int table[8] = { 10, 11, 12, -13, 14, 15, 16, 17 };
long global = -5000000000;
signed char tiny = -7;
double ratio = 2.5;
float single = 0.1F;
uint64_t huge = UINT64_MAX;
uint16_t half = 65535;
struct {
	int first, second;
} pair = { 1, 2 };

NOINLINE void values(const int *array, long index, signed char letter)
{
	STAP_PROBE5(test, values, array[index], global, letter, 42, ratio);
	STAP_PROBE6(test, widths, huge, half, single, pair.second, table[index], -1);
}

NOINLINE void twelve(int n)
{
	STAP_PROBE12(test, twelve, n, n + 1, 3, 4, n + 4, 6, 7, 8, n + 8, 10, 11, n + 11);
}

NOINLINE void text(int number, const char *string)
{
	STAP_PROBE3(test, text, number, string, "after");
}

static int texts(const char *self)
{
	size_t page = getpagesize();
	char *area =
		mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *untouched = mmap(NULL, page, PROT_READ, MAP_PRIVATE, open(self, O_RDONLY), 0);
	char *end = area + 2 * page;

	if (area == MAP_FAILED || untouched == MAP_FAILED || munmap(end, page))
		return 1;
	memset(area, 'x', 2 * page - 1);
	text(0, "plain");
	text(1, "\" arg9=\\\n\033[2J\xff");
	text(2, "");
	text(3, NULL);
	text(4, (const char *)16);
	text(5, untouched + 1); /* "ELF" and the start of its header */
	text(6, end - 4);
	text(7, end - 1 - 4095);
	text(8, end - 1 - 4096);
	return 0;
}

int main(int argc, char **argv)
{
	STAP_PROBE(test, none);
	values(table, argc + 2, tiny);
	twelve(argc);
	return texts(argv[0]);
}
