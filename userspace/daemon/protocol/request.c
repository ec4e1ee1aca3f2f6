// SPDX-License-Identifier: MIT
#include "request.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_HEADER_SIZE 24 /* a type, a 64-bit number and CRLF */

struct parser {
	struct request *request;
	const struct request_limits *limits;
	struct slice input;
	size_t at;
};

static enum parse_result __printf(2, 3) fail(struct parser *parser, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(parser->request->error, sizeof(parser->request->error), format, arguments);
	va_end(arguments);
	return PARSE_ERROR;
}

static void add_argument(struct request *request, const char *data, size_t size)
{
	buffer_append(&request->slices, &(struct slice){ data, size }, sizeof(struct slice));
}

/* Reads a line such as "$5". */
static enum parse_result read_header(struct parser *parser, const char *what, int64_t *number)
{
	const char *line = parser->input.data + parser->at;
	size_t available = MIN(parser->input.size - parser->at, MAX_HEADER_SIZE);
	size_t end = 1;

	while (end < available && line[end] != '\r')
		end++;
	if (end + 1 >= available && available < MAX_HEADER_SIZE)
		return PARSE_MORE;
	if (end + 1 >= available || line[end + 1] != '\n' ||
	    !slice_to_integer((struct slice){ line + 1, end - 1 }, number))
		return fail(parser, "invalid %s length", what);
	parser->at += end + 2;
	return PARSE_DONE;
}

static enum parse_result read_bulk(struct parser *parser)
{
	const struct request_limits *limits = parser->limits;
	const char *data = parser->input.data;
	enum parse_result result;
	int64_t size = 0;

	if (parser->at == parser->input.size)
		return PARSE_MORE;
	if (data[parser->at] != '$')
		return fail(parser, "expected '$', got byte 0x%02x", (uint8_t)data[parser->at]);
	result = read_header(parser, "bulk", &size);
	if (result != PARSE_DONE)
		return result;
	if (size < 0)
		return fail(parser, "invalid bulk length");
	if ((uint64_t)size > limits->argument_size)
		return fail(parser, "an argument of %lld bytes is too large: the limit is %zu",
			    (long long)size, limits->argument_size);
	if (parser->at + size + 2 > limits->request_size)
		return fail(parser, "the request is too large: the limit is %zu bytes",
			    limits->request_size);
	if (parser->at + size + 2 > parser->input.size)
		return PARSE_MORE;
	if (memcmp(data + parser->at + size, "\r\n", 2) != 0)
		return fail(parser, "expected CRLF after an argument of %lld bytes",
			    (long long)size);
	add_argument(parser->request, data + parser->at, size);
	parser->at += size + 2;
	return PARSE_DONE;
}

static enum parse_result read_array(struct parser *parser, struct parse_progress *progress)
{
	int64_t count = 0;
	enum parse_result result = read_header(parser, "multibulk", &count);

	if (result != PARSE_DONE || count <= 0)
		return result;
	if ((uint64_t)count > parser->limits->arguments)
		return fail(parser, "too many arguments (%lld): the limit is %zu", (long long)count,
			    parser->limits->arguments);
	parser->at = MAX(parser->at, progress->offset);
	for (; progress->arguments < (size_t)count; progress->arguments++) {
		progress->offset = parser->at;
		result = read_bulk(parser);
		if (result != PARSE_DONE)
			break;
	}
	return result;
}

/* Returns the byte that an escape inside double quotes stands for, and steps over it. */
static char unescape(const char **at, const char *end)
{
	static const char letters[] = "nrtba", bytes[] = "\n\r\t\b\a";
	const char *escape = (*at)++, *letter = *escape ? strchr(letters, *escape) : NULL;

	if (*escape == 'x' && end - escape > 2 && isxdigit((uint8_t)escape[1]) &&
	    isxdigit((uint8_t)escape[2])) {
		*at += 2;
		return (char)strtol((char[]){ escape[1], escape[2], 0 }, NULL, 16);
	}
	return *(letter ? &bytes[letter - letters] : escape);
}

/* Copies one word to @words. Returns where it ended, or NULL if its quotes are unbalanced. */
static const char *read_word(struct buffer *words, const char *at, const char *end)
{
	char quote = 0;

	while (at < end && (quote || !isspace((uint8_t)*at))) {
		char byte = *at++;

		if (quote && byte == quote)
			return at == end || isspace((uint8_t)*at) ? at : NULL;
		if (!quote && (byte == '"' || byte == '\'')) {
			quote = byte;
			continue;
		}
		if (byte == '\\' && at < end && (quote == '"' || (quote && *at == quote)))
			byte = unescape(&at, end);
		words->data[words->size++] = byte;
	}
	return quote ? NULL : at;
}

/* A web page can make a browser send commands in the body of an HTTP request, so refuse those. */
static bool is_http(struct slice line)
{
	static const char version[] = " HTTP/1.1";
	size_t size = line.size - (line.size && line.data[line.size - 1] == '\r');
	const char *space = memchr(line.data, ' ', size);
	struct slice first = { line.data, space ? (size_t)(space - line.data) : size };

	return slice_is(first, "post") || slice_is(first, "host:") ||
	       (size > strlen(version) && !memcmp(line.data + size - strlen(version), version, 6));
}

static enum parse_result read_inline(struct parser *parser, struct parse_progress *progress)
{
	struct buffer *words = &parser->request->words;
	size_t searchable = MIN(parser->input.size, parser->limits->line_size);
	const char *at = parser->input.data;
	const char *end = memchr(at + progress->offset, '\n', searchable - progress->offset);

	if (!end && searchable == parser->limits->line_size)
		return fail(parser, "too big inline request: the limit is %zu bytes", searchable);
	progress->offset = searchable;
	if (!end)
		return PARSE_MORE;
	if (is_http((struct slice){ at, end - at }))
		return PARSE_HTTP;
	parser->at = end + 1 - at;
	words->size = 0;
	buffer_reserve(words, parser->at);
	while (at < end) {
		size_t start = words->size;

		if (isspace((uint8_t)*at)) {
			at++;
			continue;
		}
		at = read_word(words, at, end);
		if (!at)
			return fail(parser, "unbalanced quotes in request");
		add_argument(parser->request, words->data + start, words->size - start);
	}
	return PARSE_DONE;
}

static enum parse_result read_request(struct parser *parser, struct parse_progress *progress)
{
	enum parse_result result;

	parser->at = 0;
	parser->request->slices.size = 0;
	if (!parser->input.size)
		return PARSE_MORE;
	if (parser->input.data[0] == '*')
		result = read_array(parser, progress);
	else
		result = read_inline(parser, progress);
	if (result != PARSE_MORE)
		*progress = (struct parse_progress){};
	return result;
}

enum parse_result request_parse(struct request *request, struct slice input,
				const struct request_limits *limits,
				struct parse_progress *progress)
{
	struct parser parser = { request, limits, input, 0 };
	bool skipped_arguments = progress->arguments;
	enum parse_result result = read_request(&parser, progress);

	/* Arguments from earlier calls were not kept, because the input may have moved. */
	if (result == PARSE_DONE && skipped_arguments)
		result = read_request(&parser, progress);
	request->argv = (const void *)request->slices.data;
	request->argc = request->slices.size / sizeof(struct slice);
	request->size = parser.at;
	return result;
}

void request_release(struct request *request)
{
	buffer_release(&request->slices);
	buffer_release(&request->words);
}
