/* SPDX-License-Identifier: MIT */
/* Standard input as lines. Unlike getline(), it never waits for the rest of a line. */
#ifndef TWHEEL_CLI_INPUT_H
#define TWHEEL_CLI_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct input {
	bool ended;
	bool failed; /* and has said why */
	uint64_t line_number;

	char *text; /* from malloc() */
	/* [start, scanned) is part of a line, and [scanned, size) has not been searched yet. */
	size_t start, scanned, size, capacity;
};

/* Makes one read(). */
void input_read(struct input *input);

/* The next whole line, which lasts until input_read(), or NULL. It may hold NUL bytes. */
char *input_line(struct input *input, size_t *length);

#endif
