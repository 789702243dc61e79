#include "record/bpf/embedded.h"

/*
 * Defines embedded_NAME() as the object file of bpf/NAME.bpf.c. The labels are declared hidden:
 * otherwise aarch64 reaches them through the GOT, where GNU ld gives both one slot.
 */
#define EMBED(name)                                                                           \
	__asm__(".pushsection .rodata\n"                                                      \
		".balign 8\n"                                                                 \
		"embedded_" #name "_start:\n"                                                 \
		".incbin \"" KT_BUILD "/bpf/" #name ".bpf.o\"\n"                              \
		"embedded_" #name "_end:\n"                                                   \
		".popsection\n");                                                             \
	__attribute__((visibility("hidden"))) extern const uint8_t embedded_##name##_start[], \
		embedded_##name##_end[];                                                      \
	struct bytes embedded_##name(void)                                                    \
	{                                                                                     \
		return bytes_of(embedded_##name##_start,                                      \
				(uintptr_t)embedded_##name##_end -                            \
					(uintptr_t)embedded_##name##_start);                  \
	}

EMBED(sdt)
EMBED(syscall)
