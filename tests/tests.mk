# Building and running the tests and the benchmarks.

UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT = $(patsubst %.c,$(BUILD)/obj/%.o, \
	$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
TEST_TOOLS = $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))
WORKLOADS = $(patsubst tests/workloads/%.c,$(BUILD)/workloads/%,$(wildcard tests/workloads/*.c))
ARCHIVES = $(PARTS:%=$(BUILD)/lib%.a) $(BUILD)/libformat.a
SANITIZED = $(MAKE) --no-print-directory BUILD=$(BUILD)/asan SANITIZE=address,undefined \
	CFLAGS='-O1 -g -fno-omit-frame-pointer'

.PHONY: test test-plain e2e-programs test-programs test-programs-sanitized bench

$(BUILD)/libsupport.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D) && rm -f $@
	@$(AR) rcs $@ $^

link_test = @mkdir -p $(@D) && echo "  LINK  $@" && \
	$(CC) $(SANITIZER) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) $(BPF_LIBS) -lcmocka -o $@

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libsupport.a $(ARCHIVES)
	$(link_test)

# A tool may have more files, in a folder of its name.
$(BUILD)/tools/%: $(BUILD)/obj/tests/tools/%.o $$(call objects,tests/tools/$$*) \
		$(BUILD)/libsupport.a $(ARCHIVES)
	$(link_test)

# Workloads are traced, not tested: they are never sanitized and do not follow CFLAGS. Their bytes
# do not depend on where the checkout is, since seeded tests damage them.
$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) -std=gnu11 -D_GNU_SOURCE -I. -Wall -Wextra $(WERROR) -O2 -g -fno-omit-frame-pointer \
		-fno-optimize-sibling-calls -fdebug-prefix-map=$(CURDIR)=. -pthread $< -o $@

e2e-programs: $(PROGRAMS) $(TEST_TOOLS) $(WORKLOADS)
test-programs: e2e-programs $(UNIT_TESTS)

test-programs-sanitized: | $(AFTER_DEPS)
	@+$(SANITIZED) test-programs

test-plain: test-programs
	@tests/run $(BUILD)

test: test-programs test-programs-sanitized
	@tests/run $(BUILD) $(BUILD)/asan

bench: $(PROGRAMS) $(WORKLOADS) $(TEST_TOOLS)
	@tests/bench/run $(BUILD) $(BENCH)
