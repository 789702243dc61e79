# kt on other compilers, libraries, kernels and processors: see docs/building.md.

MATRIX ?= bookworm@bookworm trixie@trixie sid@sid arm64@sid
FRESH_SUITE ?= bookworm
NO_BPF = $(BUILD)/clang/no-bpf
WITH_CLANG = $(MAKE) --no-print-directory -s BUILD=$(BUILD)/clang CC='$(CLANG)' CFLAGS=-O0

.PHONY: test-matrix test-vm test-toolchains test-fresh

test-matrix: | $(AFTER_DEPS)
	@+failed=; for system in $(MATRIX); do \
		BUILD=$(BUILD) tests/matrix/run $$system || failed="$$failed $$system"; done; \
	[ -z "$$failed" ] || { echo "failed on$$failed"; false; }

test-vm: e2e-programs
	@+BUILD=$(BUILD) tests/matrix/run host@bookworm

# Builds everything with clang, and the readers with no BPF toolchain.
test-toolchains: | $(AFTER_DEPS)
	@mkdir -p $(NO_BPF)/bpf
	@for name in bpf btf libbpf; do echo '#error "a reader uses libbpf"' >$(NO_BPF)/bpf/$$name.h; done
	@+$(WITH_CLANG) CLANG=false BPF_LIBS=-lno-bpf CPPFLAGS=-I$(NO_BPF) readers
	@+$(WITH_CLANG) all

test-fresh:
	tests/matrix/fresh $(FRESH_SUITE) deps demo
	tests/matrix/fresh $(FRESH_SUITE) deps test
