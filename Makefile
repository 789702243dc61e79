# make            the three programs, in build/
# make deps       installs the packages that everything here needs (apt or dnf)
# make demo       records a slow workload and prints why it was slow
# make test       all tests, then all again under ASan and UBSan
# make lint       formatting, clang-tidy, shellcheck, tsc, eslint and the include rules
# make bench      times beside perf's, in one run
# make install    to PREFIX; docs/building.md has the other targets

BUILD ?= build
CFLAGS ?= -O2 -g
WERROR ?= -Werror
CLANG ?= clang
PKG_CONFIG ?= pkg-config
ifeq ($(filter -j%,$(MAKEFLAGS))$(filter-out 0,$(MAKELEVEL)),)
MAKEFLAGS += -j$(shell nproc)
endif

# Each asks pkg-config when a recipe first uses it, since `make deps all` installs it first.
LIBRARIES = libelf libdw libzstd libtraceevent libxxhash inih zlib liblzma capstone ncursesw
once = $(eval $1 := $$(shell $2))$($1)
PACKAGE_CFLAGS = $(call once,PACKAGE_CFLAGS,$(PKG_CONFIG) --cflags $(LIBRARIES))
PACKAGE_LIBS = $(call once,PACKAGE_LIBS,$(PKG_CONFIG) --libs $(LIBRARIES))
BPF_LIBS = $(call once,BPF_LIBS,$(PKG_CONFIG) --libs libbpf)
MACHINE = $(call once,MACHINE,$(CC) -dumpmachine)

WARNINGS = -Wall -Wextra $(WERROR) -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wformat-security -Wundef
SANITIZER = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
KT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -I. -DKT_BUILD='"$(BUILD)"' -pthread $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(PACKAGE_CFLAGS)))
# Each program gets only the libraries that it calls. Zydis and libiberty have no pkg-config files.
KT_LIBS = -Wl,--as-needed $(PACKAGE_LIBS) -lZydis -liberty -lm -pthread
BPF_ARCH = $(if $(filter aarch64%,$(MACHINE)),arm64,x86)
BPF_CFLAGS = -target bpf -O2 -g -std=gnu11 -I. -D__TARGET_ARCH_$(BPF_ARCH) \
	-idirafter /usr/include/$(subst -pc-,-,$(MACHINE)) -fdebug-prefix-map=$(CURDIR)=. \
	-Wall -Wextra -Wno-unused-parameter $(WERROR)

find = $(sort $(shell find $1 -name '$2' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %/main.c,$(call find,$1,*.c)))

PARTS = record report script
PROGRAMS = $(PARTS:%=$(BUILD)/kt-%)
BPF_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c))

.PHONY: all readers deps demo clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS)
readers: $(BUILD)/kt-report $(BUILD)/kt-script

# With `deps` among the goals, nothing is built before it has finished.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))

# Someone who only builds and installs is spared the browser, the emulator and the linters.
BUILD_GOALS = all readers demo install install-readers man deb
deps:
	tests/install-deps $(and $(filter $(BUILD_GOALS),$(MAKECMDGOALS)), \
		$(if $(filter-out deps $(BUILD_GOALS),$(MAKECMDGOALS)),,build))

$(BUILD)/obj/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(KT_CFLAGS) $(SANITIZER) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "  BPF   $<"
	@$(CLANG) $(BPF_CFLAGS) -MMD -MP -c $< -o $@

# libtraceevent 1.8.3 changed the text of __print_array(), and kt's follows the installed version.
%/tracepoint/string_arg.o: KT_CFLAGS += \
	$(shell $(PKG_CONFIG) --atleast-version=1.8.3 libtraceevent && echo -DTEP_ARRAYS_IN_BRACES)

# Files that are embedded with .incbin, which the compiler's dependency lists do not see.
$(filter %/embedded.o,$(call objects,record)): $(BPF_OBJECTS)
$(filter %/embedded.o,$(call objects,script)): $(call find,script,*.html) \
	$(call find,script,*.js) $(call find,script,*.css)

$(BUILD)/lib%.a: $$(call objects,$$*)
	@mkdir -p $(@D) && rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/kt-%: $(BUILD)/obj/%/main.o $(BUILD)/lib%.a $(BUILD)/libformat.a
	@echo "  LINK  $@"
	@$(CC) $(SANITIZER) $(CFLAGS) $(LDFLAGS) $^ $(KT_LIBS) $(if $(filter record,$*),$(BPF_LIBS)) -o $@

# Where --full is refused, as it is without root, the demo makes do with samples.
DEMO = -o $(BUILD)/demo.data -- $(BUILD)/workloads/stalls convoy
demo: $(PROGRAMS) $(BUILD)/workloads/stalls
	$(BUILD)/kt-record --full $(DEMO) || $(BUILD)/kt-record -g $(DEMO)
	$(BUILD)/kt-report -i $(BUILD)/demo.data --summary

clean:
	rm -rf $(BUILD)

include docs/packaging/install.mk $(sort $(wildcard tests/*.mk))
-include $(call find,$(BUILD)/obj $(BUILD)/bpf,*.d)
