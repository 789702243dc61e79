# The programs whose functions tests/e2e/functions.bats and tests/bench/functions.bash trace.

FUNC = $(BUILD)/workloads/func
FUNC_WORKLOADS = $(addprefix $(FUNC)/,values values-O0 values-clang flow throws results)

e2e-programs bench golden fuzz fuzz-short: $(FUNC_WORKLOADS)
$(FUNC_WORKLOADS): | $(AFTER_DEPS)

func_build = $(call sdt_build,$1,-fdebug-prefix-map=$(CURDIR)=. $2)

$(FUNC)/%: tests/workloads/func/%.c
	$(call func_build,$(CC),-fno-omit-frame-pointer)
$(FUNC)/values-O0: tests/workloads/func/values.c
	$(call func_build,$(CC),-O0)
$(FUNC)/values-clang: tests/workloads/func/values.c
	$(call func_build,$(CLANG) --target=$(MACHINE))
$(FUNC)/throws: tests/workloads/func/throws.cc
	$(call func_build,$(CXX))
