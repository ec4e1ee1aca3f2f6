// SPDX-License-Identifier: MIT

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

#include "request.h"
#include "times.h"
#include "words.h"

#define BOM "\xef\xbb\xbf"
#define MAX_QUOTED 48
#define SEPARATORS ",;|"
#define PLAIN_DELAY "0|([0-9]*[.]?[0-9]+([num]?s|[mhd]))+"
#define PLAIN_TIME \
	"[0-9]{4}(-[0-9]{2}){2}[T ][0-9]{2}(:[0-9]{2}){2}([.,][0-9]+)?(Z|[-+][0-9]{2}:[0-9]{2})"
#define LINE_SYNTAX "write KEY DELAY [TEXT] or KEY cancel, with spaces or tabs between"

static void remark(struct request *request, const char *what, const char *start, const char *end,
		   const char *cause)
{
	const char *cut = end - start > MAX_QUOTED ? start + MAX_QUOTED : end;

	while (cut > start && (*cut & 0xc0) == 0x80)
		cut--; /* to the start of a character */
	snprintf(request->why, sizeof(request->why), "%s '%.*s%s': %s", what, (int)(cut - start),
		 start, cut < end ? "..." : "", cause);
	/* The input must not get to drive the terminal. */
	for (char *c = request->why; *c; c++) {
		if (iscntrl((unsigned char)*c))
			*c = isspace((unsigned char)*c) ? ' ' : '?';
	}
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

/* The end of the DELAY, @TIME or cancel at @at, or NULL if there is none. */
static const char *find_action_end(const char *at)
{
	struct request scratch;

	if (at[0] == '0' && !isalnum((unsigned char)at[1]) && at[1] != '.')
		return at + 1;
	return take_action(&scratch, &at) ? NULL : at;
}

static const char *find_separator(const struct request *request)
{
	size_t before = strcspn(request->key, SEPARATORS);

	return before < request->key_size ? request->key + before : NULL;
}

/* Whether the key is the start of a spreadsheet's row, such as a,10ms,text. */
static bool is_row(const struct request *request)
{
	const char *separator = find_separator(request), *end;

	if (!separator)
		return false;
	end = find_action_end(separator + 1 + (separator[1] == '"'));
	return end && (end[*end == '"'] == *separator || end > request->key + request->key_size);
}

/*
 * "# 10ms x" has # for its key, as programs may rely on. That goes only for the plainest
 * spellings, so "# 30 min later" is a comment.
 */
static bool is_plain_action(const char *start, const char *end)
{
	static const char pattern[] = "^(cancel|" PLAIN_DELAY "|@" PLAIN_TIME ")";
	static regex_t plain;
	static bool compiled;
	regmatch_t match;

	compiled = compiled || !regcomp(&plain, pattern, REG_EXTENDED | REG_ICASE);
	return !compiled || (!regexec(&plain, start, 1, &match, 0) && start + match.rm_eo == end);
}

/* The second word may be bad only because the line is laid out in some other way. */
static void explain(struct request *request, const char *start, const char *end, const char *cause)
{
	const char *key = request->key;
	bool numeric = isdigit((unsigned char)*start) || *start == '@';

	if (is_row(request) || (!numeric && find_separator(request)) ||
	    (*start && strchr(SEPARATORS, *start)) ||
	    (*end && strchr(SEPARATORS, *end) && *end == key[request->key_size - 1])) {
		remark(request, "bad separator in", key, last_word_end(key),
		       "fields are separated by spaces or tabs, not by commas, semicolons or bars");
		return;
	}
	if (memchr(key, '\033', skip_word(end) - key))
		cause = "it holds a terminal's colour codes: turn them off in the program that wrote it";
	else if (*key == '#' && !numeric)
		cause = "a comment needs a space after its first #";
	else if (!*start)
		cause = LINE_SYNTAX;
	else if (strspn(start, DIGITS) == 4 && (start[4] == '-' || start[4] == '/'))
		cause = "a time needs @ before it";
	else if (*start == '"' || *start == '\'')
		cause = "write it without quotes";
	else if (end == start && *start != '-')
		cause = "a key is one word, and its delay comes next: " DURATION_SYNTAX;
	else if (!cause && strchr(SEPARATORS, *end))
		cause = "only spaces and tabs are separators, and a delay is one word, as in 1h30m";
	else if (!cause)
		cause = *start == '@' ? INSTANT_SYNTAX : DURATION_SYNTAX;

	if (*start)
		remark(request, *start == '@' ? "bad time" : "bad delay", start, skip_word(end),
		       cause);
	else
		remark(request, "no delay after", key, key + request->key_size, cause);
}

/* An hour for "0h". */
static int64_t unit_of_zero(const char *delay)
{
	char one[32];
	const char *at = one;
	int64_t unit_ns;

	snprintf(one, sizeof(one), "1%s", delay + 1);
	return take_duration(&at, &unit_ns) ? 0 : unit_ns;
}

/* "1h 30m" is a delay and a text. So is "1s 5 days left", but nobody means that as a sum. */
static void check_split_delay(struct request *request, const char *start, const char *end)
{
	int64_t total_ns = request->time_ns;
	const char *sum_end = end;
	char cause[192];

	if (end == start + 1) /* a bare 0 */
		return;
	take_more_durations(&sum_end, &total_ns);
	if (total_ns == request->time_ns ||
	    (total_ns - request->time_ns > (request->time_ns ?: unit_of_zero(start)) &&
	     !isalpha((unsigned char)request->text[strspn(request->text, DIGITS "+.")])))
		return;
	snprintf(cause, sizeof(cause),
		 "the delay is %s, and the rest is text; for one delay, write %s",
		 format_exact_duration(request->time_ns).text,
		 format_exact_duration(total_ns).text);
	remark(request, "warning: in", start, sum_end, cause);
}

bool request_parse(struct request *request, const char *line, size_t length)
{
	const char *start, *end, *cause;
	bool good;

	request->kind = REQUEST_NOTHING;
	request->why[0] = '\0';
	if (strlen(line) != length) {
		strcpy(request->why, "it holds a NUL byte; save the input as UTF-8");
		return false;
	}
	/* On any line, because files get concatenated. */
	while (!strncmp(line, BOM, strlen(BOM)))
		line += strlen(BOM);

	request->key = skip_spaces(line);
	request->key_size = skip_word(request->key) - request->key;
	if (!request->key_size)
		return true;
	start = end = skip_spaces(request->key + request->key_size);
	cause = take_action(request, &end);
	request->text = skip_spaces(end);
	request->text_size = last_word_end(request->text) - request->text;
	good = !cause && ends_word(end) && (request->kind != REQUEST_CANCEL || !request->text_size);

	if (request->key_size == 1 && *request->key == '#') {
		if (good && is_plain_action(start, end))
			remark(request, "warning: ran", request->key, last_word_end(request->key),
			       "it is a valid line with the key #; to make it a comment, start it with '# #'");
		else
			request->kind = REQUEST_NOTHING;
		return true;
	}
	if (!good && !cause && ends_word(end))
		remark(request, "unexpected", request->text, request->text + request->text_size,
		       "cancel takes no text");
	else if (!good)
		explain(request, start, end, cause);
	else if (is_row(request))
		remark(request, "warning: the key is", request->key,
		       request->key + request->key_size, "only spaces and tabs are separators");
	else if (request->kind == REQUEST_DELAY)
		check_split_delay(request, start, end);
	return good;
}
