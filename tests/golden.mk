# The archived traces: see docs/compatibility.md.

.PHONY: golden golden-expected released-readers

test test-plain: released-readers

released-readers: | $(AFTER_DEPS)
	@tests/golden/released build/released

golden: $(PROGRAMS) $$(WORKLOADS) $(BUILD)/workloads/sdt/args
	tests/golden/record $(BUILD)
	@+$(MAKE) --no-print-directory golden-expected

golden-expected: readers
	PATH=$(abspath $(BUILD)):$$PATH tests/golden/expect tests/golden/expected
