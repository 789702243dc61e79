/*
 * numbered COUNT BURST: makes COUNT calls of lseek() with the offsets 0, 1, 2, ..., and naps for a
 * millisecond after each BURST of them. A trace shows which calls it lacks, or has twice. With a
 * COUNT of 0 it goes on until a file called "stop" exists. It prints how many calls it made.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	const long count = strtol(argv[1], NULL, 10), burst = strtol(argv[2], NULL, 10);
	long made = 0;

	while (count ? made < count : made % burst || access("stop", F_OK)) {
		lseek(-1, made++, SEEK_SET);
		if (made % burst == 0)
			usleep(1000);
	}
	printf("%ld\n", made);
	return 0;
}
