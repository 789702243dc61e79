# `make test-toolchains` builds everything with clang, and the readers with no BPF toolchain.
# `make test-fresh` runs the README's commands in a new Debian 12 root, which it keeps.

FRESH_ROOT ?= $(BUILD)/fresh
NO_BPF = $(BUILD)/clang/no-bpf
WITH_CLANG = $(MAKE) --no-print-directory -s BUILD=$(BUILD)/clang CC='$(CLANG)' CFLAGS=-O0

.PHONY: test-toolchains test-fresh

test-toolchains: | $(AFTER_DEPS)
	@mkdir -p $(NO_BPF)/bpf
	@for name in bpf btf libbpf; do echo '#error "a reader uses libbpf"' >$(NO_BPF)/bpf/$$name.h; done
	@+$(WITH_CLANG) CLANG=false BPF_LIBS=-lno-bpf CPPFLAGS=-I$(NO_BPF) readers
	@+$(WITH_CLANG) all

test-fresh:
	tests/fresh/run $(FRESH_ROOT) deps demo
	tests/fresh/run $(FRESH_ROOT) deps test
