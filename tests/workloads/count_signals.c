/* Prints "ready", waits for a signal and any repeat of it, and prints how many have come. */
#include <signal.h>
#include <stdio.h>
#include <time.h>

static volatile sig_atomic_t received;

static void count(__attribute__((unused)) int number)
{
	received++;
}

int main(void)
{
	const int numbers[] = { SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR1, SIGRTMIN };
	struct timespec linger = { 0, 150 * 1000 * 1000 };

	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
		signal(numbers[i], count);
	puts("ready");
	fflush(stdout);
	while (!received)
		nanosleep(&(struct timespec){ 0, 1000 * 1000 }, NULL);
	while (nanosleep(&linger, &linger))
		continue;
	printf("%d\n", received);
	return 0;
}
