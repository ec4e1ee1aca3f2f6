# SPDX-License-Identifier: MIT

TEST_PACKAGES += lowdown

ifneq ($(shell command -v lowdown),)
PRODUCTS += $(O)/man/stamp
else
NOTES += "The man pages were not built. They need: apt-get install lowdown"
endif

.PHONY: man
man: $(O)/man/stamp ## the man pages, from docs/; read them with man -M build/man

$(O)/man/stamp: $(wildcard docs/*.md docs/library docs/library/*.md userspace/man/*) userspace/include/twheel.h
	$(Q)userspace/man/make-pages $(VERSION) $(@D) && touch $@
