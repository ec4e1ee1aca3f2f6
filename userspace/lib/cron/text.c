// SPDX-License-Identifier: MIT

#include <stdarg.h>
#include <stdio.h>

#include "text.h"

#define MAX_QUOTED 40

#define KEEP (-1)

/* Returns the ASCII character that a code point looks like, 0 if it is invisible, or else KEEP. */
static int ascii_of(unsigned int code)
{
	switch (code) {
	case 0x00a0:
	case 0x2002 ... 0x200a:
	case 0x202f:
	case 0x3000:
		return ' ';
	case 0x200b:
	case 0xfeff:
		return 0;
	case 0x2010 ... 0x2015:
	case 0x2212:
		return '-';
	case 0x2018 ... 0x2019:
		return '\'';
	case 0x201c ... 0x201d:
		return '"';
	case 0xff01 ... 0xff5e: /* full width */
		return (int)(code - 0xff01) + '!';
	default:
		return KEEP;
	}
}

char *twheel_text_normalize(char *text)
{
	char *start = text, *end = text;

	for (const char *from = text; *from;) {
		unsigned int code;
		int length = decode_utf8(from, &code);
		int ascii = length ? ascii_of(code) : KEEP;

		if (ascii == KEEP) {
			*end++ = *from++;
			continue;
		}
		if (ascii)
			*end++ = (char)ascii;
		from += length;
	}
	for (;; start++, end--) {
		while (start < end && strchr(SPACES, *start))
			start++;
		while (start < end && strchr(SPACES, end[-1]))
			end--;
		if (end - start < 2 || !strchr("\"'`", *start) || end[-1] != *start)
			break;
	}
	*end = '\0';
	return memmove(text, start, end - start + 1);
}

/*
 * Decides whether a space lies within one field. A space before "-1" or Quartz's "/5", or the one
 * in "1, *", does not: joining those could give a valid expression with another meaning.
 */
static bool is_inside_field(char before, const char *after)
{
	if (strchr(",-/", before) && (is_digit(*after) || is_letter(*after)))
		return true;
	return *after == ',' || (*after == '-' && is_letter(after[1])) ||
	       ((*after == '-' || *after == '/') && strspn(after + 1, SPACES));
}

size_t twheel_text_join_lists(char *text)
{
	size_t fields = *text != '\0';
	char *to = text;

	for (const char *from = text; *from;) {
		size_t gap = strspn(from, SPACES);

		if (!gap) {
			*to++ = *from++;
		} else if (!is_inside_field(to[-1], from + gap)) {
			*to++ = ' ';
			fields++;
		}
		from += gap;
	}
	*to = '\0';
	return fields;
}

char *twheel_text_cut_zone(char **text)
{
	char *at = twheel_text_normalize(*text), *name;

	if (same_prefix(at, "CRON_", 5))
		at += 5;
	if (!same_prefix(at, "TZ", 2))
		return NULL;
	at += 2 + strspn(at + 2, SPACES);
	if (*at != '=')
		return NULL;
	name = at + 1 + strspn(at + 1, SPACES);
	at = name + strcspn(name, SPACES);
	/* The fields may have quotes of their own. */
	*text = twheel_text_normalize(at + strspn(at, SPACES));
	*at = '\0';
	return name;
}

bool twheel_text_refuse(char *why, const char *subject, const char *text, const char *format, ...)
{
	int length = excerpt_length(text, strlen(text), MAX_QUOTED);
	int used = sprintf(why, "bad %s '%.*s%s': ", subject, length, text,
			   text[length] ? "..." : "");
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(why + used, WHY_SIZE - used, format, arguments);
	va_end(arguments);
	replace_controls(why);
	return false;
}
