/* SPDX-License-Identifier: MIT */
/* Tidies text that people have pasted, and writes refusals. Nothing here depends on the locale. */
#ifndef TWHEEL_CRON_TEXT_H
#define TWHEEL_CRON_TEXT_H

#include "../scan.h"

/* A parameter called @why is a buffer of this size, which receives the reason for a refusal. */
#define WHY_SIZE 256

/* This and same_text() ignore case. Unlike strncasecmp(), they do so alike in every locale. */
static inline bool same_prefix(const char *text, const char *other, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (upper(text[i]) != upper(other[i]))
			return false;
	}
	return true;
}

static inline bool same_text(const char *text, const char *other)
{
	return same_prefix(text, other, strlen(other) + 1);
}

/* Replaces the characters that look like ASCII, and removes the spaces and quotes around @text. */
char *twheel_text_normalize(char *text);

/*
 * Removes the spaces in "MON, WED" and "9 - 17", and leaves one space between fields. Returns the
 * number of fields. @text must be normalized.
 */
size_t twheel_text_join_lists(char *text);

/* Normalizes *@text, and cuts "CRON_TZ=NAME" or "TZ=NAME" off its front. Returns NAME, or NULL. */
char *twheel_text_cut_zone(char **text);

/* Writes "bad @subject '@text': " and the formatted cause to @why, as one line. Returns false. */
__attribute__((format(printf, 4, 5))) bool twheel_text_refuse(char *why, const char *subject,
							      const char *text, const char *format,
							      ...);

#endif
