# `make test-vm`: end-to-end tests on the oldest kernel that kt supports, under QEMU.

.PHONY: test-vm

$(BUILD)/vm/vmlinuz: tests/vm/prepare tests/vm/init | $(AFTER_DEPS)
	@echo "  VM    $@"
	@tests/vm/prepare $(@D)

test-vm: $(PROGRAMS) $(WORKLOADS) $(TEST_TOOLS) $(BUILD)/vm/vmlinuz
	@tests/vm/run $(BUILD)
