// SPDX-License-Identifier: MIT
#include "base.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#define MAX_REPORTS_PER_SECOND 100

int slice_compare(struct slice a, struct slice b)
{
	size_t common = MIN(a.size, b.size);
	int order = common ? memcmp(a.data, b.data, common) : 0;

	return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool slice_to_integer(struct slice slice, int64_t *value)
{
	bool negative = slice.size && slice.data[0] == '-';
	size_t digits = slice.size - negative;
	uint64_t magnitude = 0;

	if (!digits || digits > 19 || (slice.data[negative] == '0' && slice.size > 1))
		return false;
	for (size_t i = negative; i < slice.size; i++) {
		unsigned int digit = slice.data[i] - '0';

		if (digit > 9)
			return false;
		magnitude = magnitude * 10 + digit;
	}
	if (magnitude > (uint64_t)INT64_MAX + negative)
		return false;
	*value = (int64_t)(negative ? -magnitude : magnitude);
	return true;
}

char *slice_to_string(struct slice slice)
{
	char *string;

	if (memchr(slice.data, 0, slice.size))
		return NULL;
	string = allocate(slice.size + 1);
	return memcpy(string, slice.data, slice.size);
}

void to_hex(char *text, const void *data, size_t size)
{
	for (const uint8_t *byte = data; size--; byte++) {
		*text++ = "0123456789abcdef"[*byte / 16];
		*text++ = "0123456789abcdef"[*byte % 16];
	}
	*text = 0;
}

void out_of_memory(void)
{
	report("out of memory");
	_Exit(1);
}

void *reallocate(void *memory, size_t size)
{
	memory = realloc(memory, size);
	if (!memory)
		out_of_memory();
	return memory;
}

void *allocate(size_t size)
{
	return memset(reallocate(NULL, size), 0, size);
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
	buffer->capacity = MAX(buffer->size + extra + 64, 2 * buffer->capacity);
	buffer->data = reallocate(buffer->data, buffer->capacity);
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){};
}

void buffer_clear(struct buffer *buffer)
{
	if (buffer->capacity > MIB)
		buffer_release(buffer);
	buffer->size = 0;
}

static bool changes_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* Leaves only printable UTF-8, so that a client's text cannot forge a line or drive a terminal. */
static void make_printable(char *text)
{
	static locale_t utf8;
	locale_t previous;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	previous = uselocale(utf8);
	while (*text) {
		wchar_t character;
		ssize_t size = mbrtowc(&character, text, strlen(text), &(mbstate_t){});

		if (size > 0 && iswprint(character) && !changes_direction(character)) {
			text += size;
		} else {
			*text = isspace((uint8_t)*text) ? ' ' : '?';
			text++;
		}
	}
	uselocale(previous);
}

bool report(const char *format, ...)
{
	va_list arguments;
	char line[1024];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	make_printable(line);
	fprintf(stderr, "twheeld: %s\n", line);
	return false;
}

bool report_is_within_limit(void)
{
	static time_t second;
	static size_t count;

	if (second != time(NULL)) {
		if (count > MAX_REPORTS_PER_SECOND)
			report("%zu lines were left out", count - MAX_REPORTS_PER_SECOND);
		second = time(NULL);
		count = 0;
	}
	return ++count <= MAX_REPORTS_PER_SECOND;
}
