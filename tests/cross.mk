# `make cross` compiles every source for aarch64, warnings being errors. It neither links nor runs
# anything: the libraries' headers are the same for every processor, so the host's are used.

CROSS_CC ?= aarch64-linux-gnu-gcc

.PHONY: cross compile-only

cross: | $(AFTER_DEPS)
	@+$(MAKE) --no-print-directory BUILD=$(BUILD)/aarch64 CC='$(CROSS_CC)' \
		CLANG='$(CLANG) -idirafter /usr/aarch64-linux-gnu/include' \
		CPPFLAGS='-idirafter /usr/include' compile-only

compile-only: $(patsubst %.c,$(BUILD)/obj/%.o,$(call find,format $(PARTS),*.c))
