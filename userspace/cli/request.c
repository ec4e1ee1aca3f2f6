// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "request.h"
#include "times.h"

#define BOM "\xef\xbb\xbf"
#define MAX_QUOTED 48

/* The length of the space at @at, or 0. Editors and input methods type more than ASCII's. */
static size_t space_at(const char *at)
{
	/* No-break, narrow no-break and ideographic. */
	static const char *const wide[] = { "\xc2\xa0", "\xe2\x80\xaf", "\xe3\x80\x80" };

	if ((unsigned char)*at < 0xc2)
		return *at == ' ' || *at == '\t' || *at == '\f' || *at == '\v';
	for (size_t i = 0; i < ARRAY_SIZE(wide); i++) {
		if (!strncmp(at, wide[i], strlen(wide[i])))
			return strlen(wide[i]);
	}
	return 0;
}

static const char *skip_spaces(const char *at)
{
	for (size_t length; (length = space_at(at));)
		at += length;
	return at;
}

static const char *skip_word(const char *at)
{
	while (*at && !space_at(at))
		at++;
	return at;
}

static bool refuse(struct request *request, const char *what, const char *start, const char *end,
		   const char *cause)
{
	const char *cut = end - start > MAX_QUOTED ? start + MAX_QUOTED : end;

	while (cut > start && (*cut & 0xc0) == 0x80)
		cut--; /* to the start of a character */
	snprintf(request->why, sizeof(request->why), "%s '%.*s%s': %s", what, (int)(cut - start),
		 start, cut < end ? "..." : "", cause);
	return false;
}

/* Reads DELAY or @TIME. */
static bool take_time(struct request *request, const char **at)
{
	const char *start = *at, *cause;
	bool absolute = *start == '@';

	request->kind = absolute ? REQUEST_AT : REQUEST_DELAY;
	*at += absolute;
	cause = (absolute ? take_instant : take_duration)(at, &request->time_ns);
	if (!cause && skip_word(*at) != *at)
		cause = absolute ? INSTANT_SYNTAX : DURATION_SYNTAX;
	if (!cause)
		return true;
	if (!absolute && strspn(start, "0123456789") == 4 && start[4] == '-')
		cause = "a time needs @ before it";
	return refuse(request, absolute ? "bad time" : "bad delay", start, skip_word(*at), cause);
}

bool request_parse(struct request *request, const char *line, size_t length)
{
	const char *at, *end = line + length;

	request->kind = REQUEST_NOTHING;
	if (strlen(line) != length) {
		strcpy(request->why, "it holds a NUL byte; save the input as UTF-8");
		return false;
	}
	/* On any line, because files get concatenated. */
	while (!strncmp(line, BOM, strlen(BOM)))
		line += strlen(BOM);

	request->key = skip_spaces(line);
	at = skip_word(request->key);
	request->key_size = at - request->key;
	if (!request->key_size)
		return true;
	at = skip_spaces(at);
	if (!*at)
		return refuse(request, "no delay after", request->key, skip_word(request->key),
			      "write KEY DELAY [TEXT] or KEY cancel, with spaces or tabs between");

	if (!strncasecmp(at, "cancel", 6) && skip_word(at) == at + 6) {
		request->kind = REQUEST_CANCEL;
		at = skip_spaces(at + 6);
		return !*at || refuse(request, "unexpected", at, end, "cancel takes no text");
	}
	if (!take_time(request, &at))
		return false;

	request->text = skip_spaces(at);
	for (at = end = request->text; *at; at = skip_spaces(end))
		end = skip_word(at);
	request->text_size = end - request->text;
	return true;
}
