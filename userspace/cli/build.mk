# SPDX-License-Identifier: MIT

PRODUCTS += $(O)/bin/twheel
$(O)/bin/twheel: $(call objects,userspace/cli/*.c) $(LIBTWHEEL)
