# SPDX-License-Identifier: MIT

DAEMON_PACKAGES := libuv1-dev libsqlite3-dev libsodium-dev
DAEMON_LIBS := -luv -lsqlite3 -lsodium

# PostgreSQL is optional, and LIBPQ=no leaves it out. Pipelining came with libpq 14.
LIBPQ ?= $(shell pkg-config --exists 'libpq >= 14' 2>/dev/null && echo yes)
ifeq ($(LIBPQ),yes)
INCLUDES += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I libpq))
DAEMON_LIBS += $(shell pkg-config --libs libpq)
DAEMON_POSTGRES := store/postgres/*.c
else
DAEMON_POSTGRES := store/no_postgres.c
endif

# Everything that works without a socket.
DAEMON_CORE := $(addprefix userspace/daemon/,base.c service/*.c commands/*.c client/*.c \
	protocol/*.c db/*.c store/copy.c store/engine.c store/store.c store/sqlite/*.c \
	$(DAEMON_POSTGRES))

ifeq ($(shell $(CC) $(CPPFLAGS) -E $(addprefix -include ,uv.h sqlite3.h sodium.h) - \
	</dev/null >/dev/null 2>&1 && echo found),found)
PRODUCTS += $(O)/bin/twheeld
NOTES += $(if $(LIBPQ),,"twheeld was built without PostgreSQL. That needs: apt-get install libpq-dev")
else
NOTES += "twheeld was not built. It needs: apt-get install $(DAEMON_PACKAGES)"
endif

$(O)/bin/twheeld: private LDLIBS += $(DAEMON_LIBS)
$(O)/bin/twheeld: $(call objects,userspace/daemon/*.c userspace/daemon/net/*.c \
	$(DAEMON_CORE)) $(LIBTWHEEL)
