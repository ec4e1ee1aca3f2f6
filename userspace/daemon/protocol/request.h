/* SPDX-License-Identifier: MIT */
/* Parsing RESP requests: arrays of bulk strings, and inline commands. */
#ifndef TWHEELD_REQUEST_H
#define TWHEELD_REQUEST_H

#include "../base.h"

struct request_limits {
	size_t arguments;
	size_t argument_size;
	size_t request_size;
	size_t line_size; /* of an inline command */
};

enum parse_result {
	PARSE_DONE,
	PARSE_MORE,
	PARSE_ERROR,
	PARSE_HTTP
};

/* Spares a request that arrives in pieces from being scanned again for each. Starts as zeros. */
struct parse_progress {
	size_t offset;
	size_t arguments;
};

/* Starts as zeros. One can be reused for any number of connections. */
struct request {
	size_t argc; /* 0 for a blank line or an empty array */
	const struct slice *argv; /* into the input, or into @words */
	size_t size; /* of the input that it took */
	char error[128];
	struct buffer slices, words;
};

/* @input starts where the request does, and is not changed. */
enum parse_result request_parse(struct request *request, struct slice input,
				const struct request_limits *limits,
				struct parse_progress *progress);
void request_release(struct request *request);

#endif
