# `make install`, `make uninstall`, `make man` and `make deb`.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/kt
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system

VERSION = $(shell sed -n 's/.*define KT_VERSION "\(.*\)"/\1/p' format/base/util.h)
MAN_PAGES = $(PARTS:%=$(BUILD)/man/kt-%.1)
DOCUMENTS = $(wildcard docs/*.md docs/*.png docs/*.yml)

.PHONY: man install install-readers install-unit uninstall deb

man: $(MAN_PAGES)

$(BUILD)/man/%.1: docs/%.md docs/packaging/manpage format/base/util.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "  MAN   $@"
	@docs/packaging/manpage $< $(VERSION) >$@

# A machine without the converter still gets the programs, and the manuals as Markdown.
install: $(PROGRAMS) | install-unit
install-readers: $(BUILD)/kt-report $(BUILD)/kt-script
install install-readers:
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(COMPLETIONDIR)"
	install -m 755 $^ "$(DESTDIR)$(BINDIR)"
	@install -m 644 $(DOCUMENTS) "$(DESTDIR)$(DOCDIR)"
	@for name in $(^F); do \
		install -m 644 docs/packaging/completion.bash "$(DESTDIR)$(COMPLETIONDIR)/$$name" || exit; done
	@if command -v lowdown >/dev/null; then \
		$(MAKE) --no-print-directory -s man && install -d "$(DESTDIR)$(MANDIR)/man1" && \
		install -m 644 $(^F:%=$(BUILD)/man/%.1) "$(DESTDIR)$(MANDIR)/man1"; \
	else echo "lowdown is missing, so no manual pages were installed" >&2; fi

# Nothing enables it.
install-unit:
	@install -d "$(DESTDIR)$(UNITDIR)"
	@sed 's|@BINDIR@|$(BINDIR)|; s|@DOCDIR@|$(DOCDIR)|' docs/packaging/kt-record.service.in | \
		install -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/kt-record.service"

uninstall:
	@rm -fv "$(DESTDIR)$(UNITDIR)/kt-record.service"
	@rm -fv $(foreach part,$(PARTS),"$(DESTDIR)$(BINDIR)/kt-$(part)" \
		"$(DESTDIR)$(MANDIR)/man1/kt-$(part).1" "$(DESTDIR)$(COMPLETIONDIR)/kt-$(part)")
	@rm -f $(DOCUMENTS:docs/%="$(DESTDIR)$(DOCDIR)/%")
	@[ ! -d "$(DESTDIR)$(DOCDIR)" ] || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(DOCDIR)"

deb: $(PROGRAMS) $(MAN_PAGES)
	@rm -rf $(BUILD)/deb $(BUILD)/kt_*.deb
	@$(MAKE) --no-print-directory -s install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/kt
	@docs/packaging/deb $(BUILD)/deb $(VERSION)
