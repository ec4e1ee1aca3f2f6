/* SPDX-License-Identifier: MIT */
/* Parses one line of the input of twheel delay. */
#ifndef TWHEEL_CLI_REQUEST_H
#define TWHEEL_CLI_REQUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct request {
	enum {
		REQUEST_NOTHING,
		REQUEST_DELAY,
		REQUEST_AT,
		REQUEST_CANCEL
	} kind;
	const char *key, *text; /* within the line, and not terminated */
	size_t key_size, text_size;
	int64_t time_ns; /* the delay, or for REQUEST_AT the time on CLOCK_REALTIME */
	char why[384];
};

/* @line[@length] must be NUL. Returns false if the line is bad, with the cause in @request->why. */
bool request_parse(struct request *request, const char *line, size_t length);

#endif
