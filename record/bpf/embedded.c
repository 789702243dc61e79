#include "record/bpf/embedded.h"

/* Defines embedded_NAME() as the object file of bpf/NAME.bpf.c. */
#define EMBED(name)                                                                      \
	__asm__(".pushsection .rodata\n"                                                 \
		".balign 8\n"                                                            \
		"embedded_" #name "_start:\n"                                            \
		".incbin \"" KT_BUILD "/bpf/" #name ".bpf.o\"\n"                         \
		"embedded_" #name "_end:\n"                                              \
		".popsection\n");                                                        \
	struct bytes embedded_##name(void)                                               \
	{                                                                                \
		extern const uint8_t embedded_##name##_start[], embedded_##name##_end[]; \
                                                                                         \
		return bytes_of(embedded_##name##_start,                                 \
				(uintptr_t)embedded_##name##_end -                       \
					(uintptr_t)embedded_##name##_start);             \
	}

EMBED(sdt)
EMBED(syscall)
