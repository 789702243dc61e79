# The programs with SDT probes that tests/e2e/sdt*.bats and tests/bench/sdt.bash trace.

SDT = $(BUILD)/workloads/sdt
SDT_WORKLOADS = $(addprefix $(SDT)/,args args-O0 args-fixed args-clang forms guarded sites libsites.so \
	plugin.so host hits many relay throw) $(if $(findstring aarch64,$(CC) $(shell uname -m)),,$(SDT)/i386)

sdt_build = @mkdir -p $(@D) && echo "  CC    $@" && \
	$1 -D_GNU_SOURCE -I. -Wall -Wextra $(WERROR) -O2 -g -pthread $< $2 -o $@

e2e-programs bench: $(SDT_WORKLOADS)
$(SDT_WORKLOADS): tests/workloads/sdt/probes.h | $(AFTER_DEPS)

$(SDT)/%: tests/workloads/sdt/%.c
	$(call sdt_build,$(CC),-fno-omit-frame-pointer -fno-optimize-sibling-calls)
$(SDT)/args-O0: tests/workloads/sdt/args.c
	$(call sdt_build,$(CC),-O0)
$(SDT)/args-fixed: tests/workloads/sdt/args.c
	$(call sdt_build,$(CC),-fno-pie -no-pie)
$(SDT)/args-clang: tests/workloads/sdt/args.c
	$(call sdt_build,$(CLANG) --target=$(MACHINE))
$(SDT)/libsites.so: tests/workloads/sdt/library.c
	$(call sdt_build,$(CC),-shared -fPIC)
$(SDT)/plugin.so: tests/workloads/sdt/library.c
	$(call sdt_build,$(CC),-shared -fPIC -Xlinker --build-id=none)
$(SDT)/sites: tests/workloads/sdt/sites.c $(SDT)/libsites.so
	$(call sdt_build,$(CC),-L$(SDT) -lsites -Xlinker -rpath='$$ORIGIN')
$(SDT)/throw: tests/workloads/sdt/throw.cc
	$(call sdt_build,$(CXX))
$(SDT)/i386: tests/workloads/sdt/i386.c
	$(call sdt_build,$(CC),-m32 -static -nostdlib -fno-pie -idirafter /usr/include/$(MACHINE))
