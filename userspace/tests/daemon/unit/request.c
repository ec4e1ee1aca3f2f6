// SPDX-License-Identifier: MIT
/* The RESP parser. */
#include "unit.h"

static const struct request_limits limits = { 4, 16, 48, 32 };

/* Returns the arguments between bars, or what else came of @input. */
static struct slice parse(const char *input, size_t step)
{
	static struct request request;
	static struct buffer text;
	struct parse_progress progress = {};
	enum parse_result result = PARSE_MORE;
	struct slice part = { input, 0 };

	while (result == PARSE_MORE && part.size < strlen(input)) {
		part.size = MIN(part.size + step, strlen(input));
		result = request_parse(&request, part, &limits, &progress);
	}
	if (result != PARSE_DONE)
		return slice_of(result == PARSE_ERROR ? request.error :
				result == PARSE_HTTP  ? "http" :
							"more");
	CHECK_EQ(request.size, strlen(input));
	text.size = 0;
	for (size_t i = 0; i < request.argc; i++) {
		buffer_append(&text, request.argv[i].data, request.argv[i].size);
		buffer_append(&text, "|", 1);
	}
	return buffer_slice(&text);
}

TEST(requests_parse_alike_however_they_are_split)
{
	static const char *const cases[][2] = {
		{ "*2\r\n$3\r\nGET\r\n$4\r\na\r\nb\r\n", "GET|a\r\nb|" },
		{ "*4\r\n$0\r\n\r\n$1\r\nb\r\n$1\r\nc\r\n$1\r\nd\r\n", "|b|c|d|" },
		{ "*1\r\n$16\r\n0123456789abcdef\r\n", "0123456789abcdef|" },
		{ "*0\r\n", "" },
		{ "*-1\r\n", "" },
		{ " \r\n", "" },
		{ "set  a\tb\n", "set|a|b|" },
		{ "a \"b c\\x41\\n\" 'd\\'e' \"\"\r\n", "a|b cA\n|d'e||" },
		{ "*1\r\n$3\r\nGE", "more" },
		{ "a \"b\n", "unbalanced quotes in request" },
		{ "a \"b\"c\n", "unbalanced quotes in request" },
		{ "*x\r\n", "invalid multibulk length" },
		{ "*99999999999999999999999999", "invalid multibulk length" },
		{ "*1\r\n$-1\r\n", "invalid bulk length" },
		{ "*1\r\n:1\r\n", "expected '$', got byte 0x3a" },
		{ "*1\r\n$1\r\nab\r\n", "expected CRLF after an argument of 1 bytes" },
		{ "*5\r\n", "too many arguments (5): the limit is 4" },
		{ "*1\r\n$17\r\n", "an argument of 17 bytes is too large: the limit is 16" },
		{ "*2\r\n$16\r\n0123456789abcdef\r\n$16\r\n",
		  "the request is too large: the limit is 48 bytes" },
		{ "0123456789abcdef0123456789abcdef",
		  "too big inline request: the limit is 32 bytes" },
		{ "GET / HTTP/1.1\r\n", "http" },
		{ "post x\r\n", "http" },
		{ "Host: a\r\n", "http" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		for (size_t step = 1; step <= strlen(cases[i][0]); step++)
			CHECK_TEXT(parse(cases[i][0], step), cases[i][1]);
}
