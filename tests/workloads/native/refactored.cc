/*
 * A program that the gate's tests build in several ways. NAME renames parse(), and -DSPLIT and
 * -DINLINE move work to and from a helper. PARSE, RENDER and TEXT are amounts of work.
 */
#include <time.h>

#ifndef NAME
#define NAME parse
#endif
#ifndef PARSE
#define PARSE 2
#endif
#ifndef RENDER
#define RENDER 1
#endif
#ifndef TEXT
#define TEXT 1
#endif

#define APART __attribute__((noipa))
#define MERGED inline __attribute__((always_inline))

static volatile unsigned long state;

/* A unit is 8 ms of CPU time, which a busy machine hardly changes. */
static MERGED void work(long units)
{
	struct timespec now;
	long start = -1, used;

	do {
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
		used = now.tv_sec * 1000000000 + now.tv_nsec;
		if (start < 0)
			start = used;
		for (int i = 0; i < 50000; i++)
			state = state * 3 + 1;
	} while (used - start < units * 8000000);
}

#ifdef SPLIT
static APART void tokenize()
#else
static MERGED void tokenize()
#endif
{
	work(1);
}

APART void NAME()
{
	tokenize();
	work(PARSE - 1);
}

#ifdef INLINE
static MERGED void layout()
#else
static APART void layout()
#endif
{
	work(1);
}

APART void render()
{
	layout();
	work(RENDER);
}

APART void print(int)
{
	work(3 - TEXT);
}

APART void print(const char *)
{
	work(TEXT);
}

int main()
{
	NAME();
	render();
	print(0);
	print("");
}
