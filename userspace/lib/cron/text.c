// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "text.h"

#define MAX_QUOTED 40

#define KEEP (-1)

/* What web pages, word processors and input methods mean by a character: ASCII, 0 for nothing, or KEEP. */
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

/* This does not use mbrtowc(), which depends on the program's locale. */
static char *copy_character(char *to, const char **from)
{
	const unsigned char *bytes = (const unsigned char *)*from;
	size_t length = bytes[0] == 0xc2 ? 2 : bytes[0] >> 4 == 0xe ? 3 : 1, i = 1;
	unsigned int code = bytes[0] & 0xf;
	int ascii;

	for (; i < length && bytes[i] >> 6 == 2; i++)
		code = code << 6 | (bytes[i] & 0x3f);
	ascii = i == length ? ascii_of(code) : KEEP;
	if (ascii == KEEP) {
		*to = *(*from)++;
		return to + 1;
	}
	*from += length;
	*to = (char)ascii;
	return to + !!ascii;
}

char *twheel_text_normalize(const char *text)
{
	char *copy = calloc(1, strlen(text) + 1), *start = copy, *end = copy;

	if (!copy)
		return NULL;
	while (*text)
		end = copy_character(end, &text);
	for (;; start++, end--) {
		while (start < end && strchr(SPACES, *start))
			start++;
		while (start < end && strchr(SPACES, end[-1]))
			end--;
		if (end - start < 2 || !strchr("\"'`", *start) || end[-1] != *start)
			break;
	}
	*end = '\0';
	return memmove(copy, start, end - start + 1);
}

/* Whether a space is within a field. It is not before "-1" or Quartz's "/5", nor in "1, *". */
static bool is_inside_field(char before, const char *after)
{
	if (strchr(",-/", before) && (is_digit(*after) || is_letter(*after)))
		return true;
	return *after == ',' || (*after == '-' && is_letter(after[1])) ||
	       ((*after == '-' || *after == '/') && strspn(after + 1, SPACES));
}

void twheel_text_join_lists(char *text)
{
	const char *from = text;
	char *to = text;

	while (*from) {
		size_t gap = strspn(from, SPACES);

		if (!gap)
			*to++ = *from++;
		else if (to > text && !is_inside_field(to[-1], from + gap))
			*to++ = ' ';
		from += gap;
	}
	*to = '\0';
}

const char *twheel_text_cut_zone(char **text)
{
	char *at = *text + (same_prefix(*text, "CRON_", 5) ? 5 : 0), *name;

	if (!same_prefix(at, "TZ", 2))
		return NULL;
	at += 2 + strspn(at + 2, SPACES);
	if (*at != '=')
		return NULL;
	name = at + 1 + strspn(at + 1, SPACES);
	at = name + strcspn(name, SPACES);
	*text = at + strspn(at, SPACES);
	*at = '\0';
	return name;
}

void twheel_text_error(struct why why, const char *subject, struct word word, const char *cause)
{
	size_t length = MIN(word.length, MAX_QUOTED);

	if (!why.text || !why.size)
		return;
	while (length && length < word.length && (word.text[length] & 0xc0) == 0x80)
		length--; /* to the start of a character */
	snprintf(why.text, why.size, "bad %s '%.*s%s': %s", subject, (int)length, word.text,
		 length < word.length ? "..." : "", cause);
	/* Callers put the message in logs and in line-based protocols. */
	for (char *c = why.text; *c; c++) {
		if ((unsigned char)*c < ' ')
			*c = ' ';
	}
}
