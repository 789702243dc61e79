/* Functions that return strings: a plain, an empty, a missing, a bad and a long one. */
#include <stdio.h>
#include <string.h>

static char long_text[300];
static const char *texts[] = { "plain", "", NULL, (const char *)0x10, long_text };

__attribute__((noinline)) const char *give_text(int index)
{
	__asm__ volatile("" : : : "memory");
	return texts[index];
}

__attribute__((noinline)) const void *give_untyped(void)
{
	const char *text = "untyped";

	__asm__ volatile("" : "+r"(text));
	return text;
}

int main(void)
{
	memset(long_text, 'x', sizeof(long_text) - 1);
	for (int i = 0; i < 5; i++)
		printf("%d\n", give_text(i) != NULL);
	return puts(give_untyped()) < 0;
}
