/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef TWHEELD_SETTINGS_H
#define TWHEELD_SETTINGS_H

#include "store/store.h"

#include <netinet/in.h>
#include <stdbool.h>

enum action {
	ACTION_SERVE,
	ACTION_COPY,
	ACTION_REPAIR,
	ACTION_ACCEPT,
	ACTION_BACK_UP,
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct settings {
	enum action action;
	struct store_options store;
	const char *backup;
	char *socket; /* or NULL */
	int port; /* 0 for no TCP */
	int metrics_port; /* 0 for none */
	const char *bind;
	union address address;
	const char *password_file; /* or NULL */
	char *password; /* or NULL */
};

/* Logs the cause if it fails, and exits after --help or --version. Its memory is never freed. */
bool settings_parse(struct settings *settings, int argc, char **argv);

/* On failure, this logs why and leaves the password as it was. */
bool settings_read_password(struct settings *settings);

#endif
