# `make fuzz` runs each tests/fuzz/fuzz_NAME.c under libFuzzer, ASan and UBSan.
#   FUZZ='trace elf'   only these targets
#   FUZZ_SECONDS=300   for each target
#   FUZZ_RUNS=N        instead: N inputs each, from a fixed seed, as `make fuzz-short` does
# The ordinary builds link the same targets with replay.c, to run the kept findings as a test.

FUZZ_TARGETS = $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 300
FUZZ_BUILD = $(BUILD)/fuzz
FUZZ_PARTS = $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/obj/tests/fuzz/support.o

# The programs use some of the same names, so a target links only one of them.
fuzz_program = $(if $(filter control events functions python,$*),record,$(if $(filter report,$*),report,script))
fuzz_archives = $(BUILD)/lib$(fuzz_program).a $(BUILD)/libformat.a

.PHONY: fuzz fuzz-short fuzzers

$(BUILD)/replay/%: $(FUZZ_PARTS) $(BUILD)/obj/tests/fuzz/replay.o $$(fuzz_archives)
	$(link_test)

$(BUILD)/fuzzers/%: private SANITIZER += -fsanitize=fuzzer
$(BUILD)/fuzzers/%: $(FUZZ_PARTS) $$(fuzz_archives)
	$(link_test)

test-programs: $(FUZZ_TARGETS:%=$(BUILD)/replay/%)

fuzzers: | $(AFTER_DEPS)
	@+$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC='$(CLANG)' \
		SANITIZE=address,undefined,fuzzer-no-link CFLAGS='-O1 -g -fno-omit-frame-pointer' \
		$(FUZZ:%=$(FUZZ_BUILD)/fuzzers/%)

fuzz-short: FUZZ_RUNS = 2000
fuzz fuzz-short: fuzzers $(PROGRAMS) $$(WORKLOADS)
	@tests/fuzz/seed $(BUILD) $(FUZZ_BUILD)/seeds
	@FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_RUNS=$(FUZZ_RUNS) tests/fuzz/run $(FUZZ_BUILD) $(FUZZ)
