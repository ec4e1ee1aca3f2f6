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

/*
 * How far a partial request has been parsed, so that it is not scanned from its start whenever more
 * of it arrives. Initialize it to zeros.
 */
struct parse_progress {
	size_t offset;
	size_t arguments;
};

/* A parsed request. Initialize it to zeros; it can then be reused for any connection. */
struct request {
	size_t argc; /* 0 for a blank line or an empty array */
	const struct slice *argv; /* these point into the input, or into @words */
	size_t size; /* bytes of input that the request took */
	char error[128];
	struct buffer slices; /* the memory of @argv */
	struct buffer words; /* the unquoted arguments of an inline command */
};

/* Parses the request at the start of @input, which it does not change. */
enum parse_result request_parse(struct request *request, struct slice input,
				const struct request_limits *limits,
				struct parse_progress *progress);
void request_release(struct request *request);

#endif
