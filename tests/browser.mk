# `make test-browser`: the page in Chromium and Firefox, and the exports in the programs they are for.

VIEWERS = $(BUILD)/viewers
PAGE_TESTS = tests/viewers/page.test.mjs

run_viewers = @for file in $2; do echo "  TEST  $$file in $1"; \
	KT_BROWSER=$1 KT_BUILD=$(abspath $(BUILD)) timeout 600 node "$$file" || exit; done

.PHONY: test-browser

$(VIEWERS)/installed $(BUILD)/lint/installed: $(BUILD)/%/installed: tests/%/package.json | $(AFTER_DEPS)
	@mkdir -p $(@D) && cp $< $(@D)
	@echo "  NPM   $<"
	@cd $(@D) && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock
	@touch $@

test-browser: $(PROGRAMS) $(BUILD)/tools/forge \
		$(BUILD)/workloads/spin $(VIEWERS)/installed
	$(call run_viewers,chromium,tests/viewers/*.test.mjs)
	$(call run_viewers,firefox,$(PAGE_TESTS))
