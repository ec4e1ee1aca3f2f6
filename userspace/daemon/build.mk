# SPDX-License-Identifier: MIT

DAEMON_PACKAGES := libuv1-dev libsqlite3-dev libsodium-dev
DAEMON_LIBS := -luv -lsqlite3 -lsodium
# Everything that works without a socket.
DAEMON_CORE := $(addprefix userspace/daemon/,base.c service/*.c commands/*.c client/*.c \
	protocol/*.c db/*.c store/*.c store/sqlite/*.c)

ifeq ($(shell $(CC) $(CPPFLAGS) -E $(addprefix -include ,uv.h sqlite3.h sodium.h) - \
	</dev/null >/dev/null 2>&1 && echo found),found)
PRODUCTS += $(O)/bin/twheeld
else
NOTES += "twheeld was not built. It needs: apt-get install $(DAEMON_PACKAGES)"
endif

$(O)/bin/twheeld: private LDLIBS += $(DAEMON_LIBS)
$(O)/bin/twheeld: $(call objects,userspace/daemon/*.c userspace/daemon/net/*.c \
	$(DAEMON_CORE)) $(LIBTWHEEL)
