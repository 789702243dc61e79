/* Calls functions with arguments of many types, and prints what they return. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "tests/workloads/func/probed.h"

enum method {
	GET,
	POST = 7,
	BAD = -2
};

struct request {
	int id;
	enum method method;
	const char *path;
	char tag[8];
	struct {
		short x, y;
	} at;
	int delta : 4;
	unsigned flag : 1;
	double weight;
	struct request *next;
};

struct pair {
	long first;
	int second;
};

struct large {
	long words[4];
};

PROBED long take_numbers(signed char tiny, unsigned short small, int medium, long large, bool truth)
{
	return tiny + small + medium + large + truth;
}

PROBED int take_text(int number, const char *text)
{
	return number + !text;
}

PROBED enum method take_request(const struct request *request, enum method method)
{
	return request ? request->method : method;
}

PROBED int take_ten(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j)
{
	return a + b + c + d + e + f + g + h + i - j;
}

PROBED double take_float(int before, double real, int after)
{
	return before * real + after;
}

PROBED struct large take_pair(struct pair pair, int last)
{
	return (struct large){ { pair.first, pair.second, last } };
}

static volatile int sink;

PROBED void take_nothing(void)
{
	sink++;
}

/* An optimiser drops the first argument, and so moves the second. */
static __attribute__((noinline)) int take_private(__attribute__((unused)) int unused, int used)
{
	return used * sink;
}

static inline __attribute__((always_inline)) void only_inlined(int number)
{
	sink = number;
}

int main(void)
{
	struct request request = { 42, POST, "/index", "abc", { 3, -4 }, -3, 1, 0.5, NULL };
	char long_text[400] = "";
	const char *texts[] = { "plain", "", NULL, (const char *)16, long_text };

	memset(long_text, 'x', sizeof(long_text) - 1);
	printf("%ld\n", take_numbers(-5, 65535, -70000, -5000000000, true));
	for (int i = 0; i < 5; i++)
		printf("%d\n", take_text(i, texts[i]));
	printf("%d\n", take_request(&request, BAD));
	printf("%d\n", take_request(NULL, BAD));
	printf("%d\n", take_ten(1, 2, 3, 4, 5, 6, 7, 8, 9, 100));
	printf("%g\n", take_float(2, 1.5, 3));
	printf("%ld\n", take_pair((struct pair){ -1, 2 }, 3).words[2]);
	take_nothing();
	only_inlined(2);
	printf("%d\n", take_private(opaque(11), opaque(12)));
	return 0;
}
