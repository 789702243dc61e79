# `make test-threads`: the pipeline's unit tests and the tests tagged "threads", under ThreadSanitizer.

.PHONY: test-threads

test-threads: | $(AFTER_DEPS)
	@+$(MAKE) --no-print-directory BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O1 -g' all \
		$(WORKLOADS:$(BUILD)/%=$(BUILD)/tsan/%) $(BUILD)/tsan/unit/test_pipeline
	@TSAN_OPTIONS='exitcode=99 halt_on_error=1' ONLY=unit/test_pipeline tests/run $(BUILD)/tsan
	@TSAN_OPTIONS='exitcode=99 halt_on_error=1' E2E_ONLY=1 TAGS=threads tests/run $(BUILD)/tsan
