// SPDX-License-Identifier: MIT

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "input.h"

/* Two bytes of UTF-16 become at most three, and the last line may need an ending. */
#define MAX_DECODED (INPUT_CHUNK / 2 * 3 + 1)

static void give_up(struct input *input, const char *cause)
{
	complain("cannot read the rest of the input: %s", cause);
	input->ended = true;
	input->failed = true;
}

static void detect_encoding(struct input *input)
{
	if (input->raw_size < 2 && !input->ended)
		return;
	input->encoding = INPUT_BYTES;
	if (memcmp(input->raw, "\xff\xfe", 2) != 0 && memcmp(input->raw, "\xfe\xff", 2) != 0)
		return;
	input->from_utf16 = iconv_open("UTF-8", "UTF-16");
	if (input->from_utf16 == (iconv_t)-1)
		die(EXIT_FAILURE, "the input is UTF-16, which this system cannot convert");
	input->encoding = INPUT_UTF16;
}

static void make_room(struct input *input)
{
	if (input->start) {
		input->size -= input->start;
		input->scanned -= input->start;
		memmove(input->text, input->text + input->start, input->size);
		input->start = 0;
	}
	if (input->capacity - input->size < MAX_DECODED) {
		input->capacity = input->size * 2 + MAX_DECODED;
		input->text = must_resize(input->text, input->capacity, 1);
	}
}

static void decode(struct input *input)
{
	char *from = input->raw, *to = input->text + input->size;
	size_t room = MAX_DECODED;

	if (input->encoding == INPUT_BYTES) {
		to = mempcpy(to, from, input->raw_size);
		input->raw_size = 0;
	} else if (iconv(input->from_utf16, &from, &input->raw_size, &to, &room) == (size_t)-1) {
		if (errno != EINVAL || input->ended)
			give_up(input, "it is not valid UTF-16");
		memmove(input->raw, from, input->raw_size);
	}
	input->size = to - input->text;
}

void input_read(struct input *input)
{
	ssize_t got = read(STDIN_FILENO, input->raw + input->raw_size,
			   INPUT_CHUNK - input->raw_size);

	if (got < 0) {
		if (errno != EINTR && errno != EAGAIN)
			give_up(input, strerror(errno));
		return;
	}
	input->raw_size += got;
	input->ended = !got;
	if (input->encoding == INPUT_UNKNOWN)
		detect_encoding(input);
	if (input->encoding == INPUT_UNKNOWN)
		return;
	make_room(input);
	decode(input);
	if (input->ended && !input->failed && input->size)
		input->text[input->size++] = '\n';
}

char *input_line(struct input *input, size_t *length)
{
	for (; input->scanned < input->size; input->scanned++) {
		char *line = input->text + input->start, *end = input->text + input->scanned;
		bool ends_crlf = input->after_cr && *end == '\n';

		input->after_cr = *end == '\r';
		if (ends_crlf) {
			input->start++;
		} else if (*end == '\n' || *end == '\r') {
			*end = '\0';
			*length = end - line;
			input->start = ++input->scanned;
			input->line_number++;
			return line;
		}
	}
	return NULL;
}

void input_destroy(struct input *input)
{
	if (input->encoding == INPUT_UTF16)
		iconv_close(input->from_utf16);
	free(input->text);
}
