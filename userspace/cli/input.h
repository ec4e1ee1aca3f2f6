/* SPDX-License-Identifier: MIT */
/* Standard input as lines, however it was saved: LF, CRLF or CR, and UTF-16 if it has a BOM. */
#ifndef TWHEEL_CLI_INPUT_H
#define TWHEEL_CLI_INPUT_H

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INPUT_CHUNK 65536

struct input {
	bool ended;
	bool failed; /* and has said why */
	uint64_t line_number;

	enum {
		INPUT_UNKNOWN,
		INPUT_BYTES,
		INPUT_UTF16
	} encoding;
	iconv_t from_utf16;
	char raw[INPUT_CHUNK]; /* read, and not yet decoded */
	size_t raw_size;

	char *text; /* [start, scanned) is part of a line; [scanned, size) has not been looked at */
	size_t start, scanned, size, capacity;
	bool after_cr;
};

/* Makes one read(). */
void input_read(struct input *input);

/* The next whole line, which lasts until input_read(), or NULL. It may hold NUL bytes. */
char *input_line(struct input *input, size_t *length);

void input_destroy(struct input *input);

#endif
