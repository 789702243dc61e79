/* Marks a function that every call really enters, with the arguments that its source shows. */
#pragma once

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

/* Hides a value from the optimiser. */
#define opaque(value)                                \
	({                                           \
		__typeof__(value) hidden = (value);  \
		__asm__ volatile("" : "+r"(hidden)); \
		hidden;                              \
	})
