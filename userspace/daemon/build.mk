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

# So is --metrics-port, and MICROHTTPD=no leaves it out.
MICROHTTPD ?= $(shell pkg-config --exists 'libmicrohttpd >= 0.9.71' 2>/dev/null && echo yes)
DAEMON_NET := $(filter-out %/$(if $(filter yes,$(MICROHTTPD)),no_)http.c,$(wildcard userspace/daemon/net/*.c))

# Everything that works without a socket.
DAEMON_CORE := $(addprefix userspace/daemon/,base.c service/*.c commands/*.c client/*.c \
	protocol/*.c db/*.c store/copy.c store/engine.c store/respell.c store/store.c \
	store/sqlite/*.c $(DAEMON_POSTGRES))

ifeq ($(shell $(CC) $(CPPFLAGS) -E $(addprefix -include ,uv.h sqlite3.h sodium.h) - \
	</dev/null >/dev/null 2>&1 && echo found),found)
PRODUCTS += $(O)/bin/twheeld
NOTES += $(if $(LIBPQ),,"twheeld was built without PostgreSQL. That needs: apt-get install libpq-dev")
NOTES += $(if $(MICROHTTPD),,"twheeld was built without metrics. They need: apt-get install libmicrohttpd-dev")
else
NOTES += "twheeld was not built. It needs: apt-get install $(DAEMON_PACKAGES)"
endif

$(O)/bin/twheeld: private LDLIBS += $(DAEMON_LIBS) $(if $(filter yes,$(MICROHTTPD)),-lmicrohttpd)
$(O)/bin/twheeld: $(call objects,userspace/daemon/*.c $(DAEMON_NET) $(DAEMON_CORE)) $(LIBTWHEEL)
