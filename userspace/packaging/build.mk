# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
UNITDIR ?= $(PREFIX)/lib/systemd/system

INSTALL_SETTINGS = $(foreach name,O VERSION SONAME DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR MANDIR \
	UDEVDIR UNITDIR,$(name)="$($(name))")

# twheeld and the man pages are among the products only where they can be built.
INSTALLED = $(filter $(O)/lib/libtwheel.% $(O)/bin/twheel $(O)/bin/twheeld $(O)/man/%,$(PRODUCTS))

.PHONY: installed-products install uninstall install-dkms uninstall-dkms deb
installed-products:
	@$(SUBMAKE) $(INSTALLED)

install: installed-products ## the library, the programs, man pages and the udev rule, in PREFIX
	@$(INSTALL_SETTINGS) userspace/packaging/files install

uninstall: $(filter $(O)/man/%,$(PRODUCTS)) ## remove what install put in PREFIX
	@$(INSTALL_SETTINGS) userspace/packaging/files uninstall

install-dkms: ## have DKMS build the module for this and each later kernel, and load it
	@$(INSTALL_SETTINGS) userspace/packaging/module install

uninstall-dkms: ## remove what install-dkms added
	@$(INSTALL_SETTINGS) userspace/packaging/module uninstall

deb: ## Debian packages, in build/deb
	@userspace/packaging/deb "$(VERSION)" "$(O)/deb"
