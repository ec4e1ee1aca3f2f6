// SPDX-License-Identifier: MIT

#include <stdio.h>

#include "request.h"
#include "times.h"
#include "words.h"

#define BOM "\xef\xbb\xbf"
#define MAX_QUOTED 64
#define LINE_SYNTAX \
	"a line is KEY DELAY [TEXT], KEY @TIME [TEXT] or KEY cancel, with spaces or tabs between"

static bool refuse(struct request *request, const char *cause)
{
	size_t length = last_word_end(request->key) - request->key;
	size_t quoted = excerpt_length(request->key, length, MAX_QUOTED);

	snprintf(request->why, sizeof(request->why), "cannot read '%.*s%s': %s; " LINE_SYNTAX,
		 (int)quoted, request->key, quoted < length ? "..." : "", cause);
	replace_controls(request->why);
	return false;
}

/* Reads DELAY, @TIME or cancel. Returns NULL, or what is wrong. */
static const char *take_action(struct request *request, const char **at)
{
	if (!strncasecmp(*at, "cancel", 6)) {
		request->kind = REQUEST_CANCEL;
		*at += 6;
		return NULL;
	}
	request->kind = skip_one_of(at, "@") ? REQUEST_AT : REQUEST_DELAY;
	return (request->kind == REQUEST_AT ? take_instant : take_duration)(at, &request->time_ns);
}

/* Detects a line such as a,10ms,text, whose first word would otherwise be read as a key. */
static bool is_spreadsheet_row(const struct request *request)
{
	const char *key_end = request->key + request->key_size;
	const char *separator = request->key + strcspn(request->key, ",;| "), *at;
	struct request field;

	if (separator >= key_end)
		return false;
	at = separator + 1 + (separator[1] == '"');
	return !take_action(&field, &at) && (at[*at == '"'] == *separator || at > key_end);
}

/* Refuses "1h 30m", because the 30m could be part of the delay or of the text. */
static bool check_delay_is_not_split(struct request *request, const char *start, const char *end)
{
	const char *sum_end = start;
	char cause[160];
	int64_t sum_ns;

	if (!request->text_size || take_spaced_duration(&sum_end, &sum_ns) || sum_end == end)
		return true;
	snprintf(cause, sizeof(cause),
		 "the text starts like more of the delay: write %s, or start it with another word",
		 format_exact_duration(sum_ns).text);
	return refuse(request, cause);
}

bool request_parse(struct request *request, const char *line, size_t length)
{
	const char *start, *end, *cause;

	request->kind = REQUEST_NOTHING;
	request->why[0] = '\0';
	if (strlen(line) != length) {
		strcpy(request->why,
		       "it holds a NUL byte; convert UTF-16 with 'iconv -f UTF-16 -t UTF-8'");
		return false;
	}
	/* A byte-order mark can start any line, because files get concatenated. */
	while (!strncmp(line, BOM, strlen(BOM)))
		line += strlen(BOM);

	request->key = skip_spaces(line);
	request->key_size = skip_word(request->key) - request->key;
	/* Without this, a file whose lines end in CR would be read as one line with a long text. */
	if (*skip_spaces(strchrnul(request->key, '\r')))
		return refuse(request,
			      "lines end in LF or CRLF, so convert CR with \"tr '\\r' '\\n'\"");
	if (strspn(request->key, "#") == request->key_size) /* a comment, or a blank line */
		return true;
	if (is_spreadsheet_row(request))
		return refuse(request, "commas, semicolons and bars do not separate fields");

	start = end = skip_spaces(request->key + request->key_size);
	cause = take_action(request, &end);
	if (!cause && !ends_word(end))
		cause = request->kind == REQUEST_AT ? INSTANT_SYNTAX : DURATION_SYNTAX;
	if (cause)
		return refuse(request, cause);
	request->text = skip_spaces(end);
	request->text_size = last_word_end(request->text) - request->text;
	if (request->kind == REQUEST_CANCEL && request->text_size)
		return refuse(request, "cancel takes no text");
	return request->kind != REQUEST_DELAY || check_delay_is_not_split(request, start, end);
}
