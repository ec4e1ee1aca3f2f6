// SPDX-License-Identifier: MIT
#include "reply.h"

#include <stdarg.h>
#include <stdio.h>

#define MAX_HEADER_SIZE 24

static void append(struct output *output, const char *text)
{
	buffer_append(&output->bytes, text, strlen(text));
}

/* Every reply has several headers, and printf() would cost more than all its other parts. */
static void append_header(struct output *output, char type, int64_t number)
{
	uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
	char header[MAX_HEADER_SIZE];
	size_t start = sizeof(header);

	header[--start] = '\n';
	header[--start] = '\r';
	do {
		header[--start] = '0' + magnitude % 10;
		magnitude /= 10;
	} while (magnitude);
	if (number < 0)
		header[--start] = '-';
	header[--start] = type;
	buffer_append(&output->bytes, header + start, sizeof(header) - start);
}

void reply_status(struct output *output, const char *status)
{
	append(output, "+");
	append(output, status);
	append(output, "\r\n");
}

bool reply_error(struct output *output, const char *format, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *end = strpbrk(text, "\r\n"); end; end = strpbrk(end, "\r\n"))
		*end = ' ';
	append(output, "-");
	append(output, text);
	append(output, "\r\n");
	return false;
}

void reply_integer(struct output *output, int64_t value)
{
	append_header(output, ':', value);
}

void reply_bulk(struct output *output, struct slice value)
{
	append_header(output, '$', value.size);
	buffer_reserve(&output->bytes, value.size + 2);
	buffer_append(&output->bytes, value.data, value.size);
	append(output, "\r\n");
}

void reply_text(struct output *output, const char *value_or_null)
{
	if (value_or_null)
		reply_bulk(output, slice_of(value_or_null));
	else
		reply_nil(output);
}

void reply_nil(struct output *output)
{
	append(output, output->resp3 ? "_\r\n" : "$-1\r\n");
}

void reply_field(struct output *output, const char *name, int64_t value)
{
	reply_text(output, name);
	reply_integer(output, value);
}

void reply_array(struct output *output, size_t count)
{
	append_header(output, '*', count);
}

void reply_map(struct output *output, size_t pairs)
{
	if (output->resp3)
		append_header(output, '%', pairs);
	else
		reply_array(output, 2 * pairs);
}

void reply_push(struct output *output, size_t count)
{
	append_header(output, output->resp3 ? '>' : '*', count);
}

/* Moves the bytes from @end on, which are a few headers at most, to @offset. */
static void insert_tail(struct output *output, size_t offset, size_t end)
{
	size_t size = output->bytes.size - end;
	char *data = output->bytes.data;
	char tail[4 * MAX_HEADER_SIZE];

	memcpy(tail, data + end, size);
	memmove(data + offset + size, data + offset, end - offset);
	memcpy(data + offset, tail, size);
}

void reply_array_at(struct output *output, size_t offset, size_t count)
{
	size_t end = output->bytes.size;

	reply_array(output, count);
	insert_tail(output, offset, end);
}

void reply_map_at(struct output *output, size_t offset, size_t pairs)
{
	size_t end = output->bytes.size;

	reply_map(output, pairs);
	insert_tail(output, offset, end);
}

void reply_page_at(struct output *output, size_t offset, uint32_t cursor, size_t count)
{
	size_t end = output->bytes.size;
	char text[MAX_HEADER_SIZE];

	snprintf(text, sizeof(text), "%u", cursor);
	reply_array(output, 2);
	reply_text(output, text);
	reply_array(output, count);
	insert_tail(output, offset, end);
}
