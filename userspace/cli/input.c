// SPDX-License-Identifier: MIT

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "input.h"

#define READ_SIZE 65536

static void reserve(struct input *input)
{
	if (input->start) {
		input->size -= input->start;
		input->scanned -= input->start;
		memmove(input->text, input->text + input->start, input->size);
		input->start = 0;
	}
	if (input->capacity - input->size < READ_SIZE) {
		input->capacity = input->size * 2 + READ_SIZE;
		input->text = must_resize(input->text, input->capacity, 1);
	}
}

void input_read(struct input *input)
{
	ssize_t got;

	reserve(input);
	got = read(STDIN_FILENO, input->text + input->size, READ_SIZE);
	if (got > 0) {
		input->size += got;
	} else if (!got) {
		input->ended = true;
		if (input->size)
			input->text[input->size++] = '\n';
	} else if (errno != EINTR && errno != EAGAIN) {
		warnx("cannot read the rest of the input: %s", strerror(errno));
		input->ended = true;
		input->failed = true;
	}
}

char *input_line(struct input *input, size_t *length)
{
	char *line = input->text + input->start;
	char *end = memchr(input->text + input->scanned, '\n', input->size - input->scanned);

	if (!end) {
		input->scanned = input->size;
		return NULL;
	}
	*end = '\0';
	*length = end - line;
	input->start += *length + 1;
	input->scanned = input->start;
	input->line_number++;
	return line;
}
