/* SPDX-License-Identifier: MIT */
/* One line of twheel delay's input. */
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
	int64_t time_ns;
	char why[384];
};

/* @line ends with a NUL, at @length. If it is bad, @request->why says why. */
bool request_parse(struct request *request, const char *line, size_t length);

#endif
