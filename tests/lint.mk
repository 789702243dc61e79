# `make lint`. clang-tidy leaves a stamp for each file, so that a second run checks only changes.

C_FILES = $(call find,format $(PARTS) bpf tests,*.[ch])
SHELL_FILES = .ci/run $(call find,tests,*.bats) $(call find,tests,*.bash) \
	$(shell grep -rl --exclude='*.md' -E '^\#!/(usr/)?bin/(env bash|bash|sh)' tests docs) docs/packaging/completion.bash
TIDY_STAMPS = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint lint-format lint-tidy lint-shell lint-python lint-workflow lint-js lint-includes format

lint: lint-format lint-tidy lint-shell lint-python lint-workflow lint-js lint-includes

format:
	@clang-format -i $(C_FILES)

lint-format: | $(AFTER_DEPS)
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell: | $(AFTER_DEPS)
	@shellcheck -x -P SCRIPTDIR $(sort $(SHELL_FILES))

lint-python: | $(AFTER_DEPS)
	@mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy tests/golden/reader

lint-js: $(BUILD)/lint/installed
	@cp tests/lint/eslint.config.mjs $(<D)
	@$(<D)/node_modules/.bin/tsc -p tests/lint
	@$(<D)/node_modules/.bin/eslint -c $(<D)/eslint.config.mjs script tests/viewers

KT_ACTIONLINT ?= /var/cache/kt-actionlint
ACTIONLINT = $(firstword $(shell command -v actionlint) $(wildcard $(KT_ACTIONLINT)/bin/actionlint))

lint-workflow: | $(AFTER_DEPS)
	@$(if $(ACTIONLINT),$(ACTIONLINT) docs/gate-workflow.yml,echo "skipping actionlint: see tests/install-actionlint")

lint-includes:
	@tests/check-includes

lint-tidy: $(TIDY_STAMPS)

# The analyser's default of 225,000 steps for each function would take half of CI's time.
TIDY_BUDGET = -Xclang -analyzer-config -Xclang max-nodes=30000

tidy_flags = $(if $(filter bpf/%,$<),$(BPF_CFLAGS),$(KT_CFLAGS) \
	$(if $(filter tests/workloads/%,$<),-Wno-missing-prototypes))

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "  TIDY  $<"
	@$(CLANG) $(tidy_flags) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(tidy_flags) $(TIDY_BUDGET) >$@.log 2>&1 || { cat $@.log; false; }
	@mv $@.log $@

-include $(call find,$(BUILD)/tidy,*.d)
