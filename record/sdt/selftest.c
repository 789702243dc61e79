#include "record/sdt/selftest.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include "format/base/io.h"

__attribute__((noinline)) void selftest_hit(void)
{
	__asm__ volatile("nop");
}

struct search {
	uintptr_t address;
	uint64_t offset;
};

static int find_offset(struct dl_phdr_info *module, UNUSED size_t size, void *context)
{
	struct search *search = context;

	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t within = search->address - module->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz)
			search->offset = segment->p_offset + within;
	}
	return search->offset != 0;
}

int selftest_attach(struct uprobes *uprobes, const struct bpf_program *program, uint64_t cookie,
		    const struct warner *verbose)
{
	/* Run as `ld.so kt-record`, the process has no interpreter, and /proc names ld.so. */
	if (!getauxval(AT_BASE))
		return -1;

	struct search search = { .address = (uintptr_t)selftest_hit };
	AUTO_CLOSE int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	dl_iterate_phdr(find_offset, &search);

	struct uprobe site = { .offset = search.offset, .cookie = cookie };
	struct error *error = file < 0 ? error_errno(errno, "cannot open /proc/self/exe") :
					 uprobes_attach(uprobes, program, file, &site, 1);

	if (!error)
		return fd_take(&file);
	warner_say(verbose, "the probes go without their self-test: %s", error->message);
	error_free(error);
	return -1;
}
