// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "text.h"

#define MAX_QUOTED 40

/* What web pages, word processors and input methods put in place of ASCII. */
static const char *const look_alikes[][2] = {
	{ "\u00a0", " " },  { "\u202f", " " },	{ "\u3000", " " }, { "\ufeff", "" },
	{ "\u200b", "" },   { "\u2011", "-" },	{ "\u2013", "-" }, { "\u2212", "-" },
	{ "\u2018", "'" },  { "\u2019", "'" },	{ "\uff0c", "," }, { "\uff1f", "?" },
	{ "\u201c", "\"" }, { "\u201d", "\"" }, { "\uff0a", "*" }, { "\uff1a", ":" },
};

static char *copy_character(char *to, const char **from)
{
	for (size_t i = 0; **from & 0x80 && i < sizeof(look_alikes) / sizeof(*look_alikes); i++) {
		size_t length = strlen(look_alikes[i][0]);

		if (!strncmp(*from, look_alikes[i][0], length)) {
			*from += length;
			return stpcpy(to, look_alikes[i][1]);
		}
	}
	*to = *(*from)++;
	return to + 1;
}

char *twheel_text_tidy(const char *text)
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

/* Not before "-1" or Quartz's "/5", nor in "1, *": each of those starts a field. */
static bool is_inside_field(char before, const char *after)
{
	if (strchr(",-/", before) && (is_digit(*after) || is_letter(*after)))
		return true;
	return *after == ',' || ((*after == '-' || *after == '/') && strspn(after + 1, SPACES));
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

void twheel_text_blame(struct why why, const char *subject, struct word word, const char *cause)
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
