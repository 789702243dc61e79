# `make test-browser`: the flame graph in Chromium, and the exports in the programs they are for.

VIEWERS = $(BUILD)/viewers

.PHONY: test-browser

$(VIEWERS)/installed $(BUILD)/lint/installed: $(BUILD)/%/installed: tests/%/package.json | $(AFTER_DEPS)
	@mkdir -p $(@D) && cp $< $(@D)
	@echo "  NPM   $<"
	@cd $(@D) && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock
	@touch $@

test-browser: $(PROGRAMS) $(BUILD)/tools/forge $(BUILD)/workloads/spin $(VIEWERS)/installed
	@for file in tests/viewers/*.test.mjs; do \
		KT_BUILD=$(abspath $(BUILD)) timeout 600 node "$$file" || exit; done
