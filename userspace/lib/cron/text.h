/* SPDX-License-Identifier: MIT */
/* Text as people paste it, and messages about it. Nothing here depends on the locale. */
#ifndef TWHEEL_CRON_TEXT_H
#define TWHEEL_CRON_TEXT_H

#include "../scan.h"

#define SPACES " \t\r\n\v\f"

struct word {
	const char *text;
	size_t length;
};

/* The caller's buffer for a message, which may be missing. */
struct why {
	char *text;
	size_t size;
};

/* Whether the first @length characters are the same, in any case. */
static inline bool same_prefix(const char *text, const char *other, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (upper(text[i]) != upper(other[i]))
			return false;
	}
	return true;
}

/*
 * Returns a copy to free(), or NULL if memory has run out. The copy has ASCII in place of the
 * characters that look like it, and no spaces or quotes around it.
 */
char *twheel_text_normalize(const char *text);

/* Closes the gaps in "MON, WED" and "9 - 17". */
void twheel_text_join_lists(char *text);

/* Cuts "CRON_TZ=NAME" or "TZ=NAME" off the front of *@text. Returns NAME, or NULL. */
const char *twheel_text_cut_zone(char **text);

/* Writes "bad @subject '@word': @cause" as one line. */
void twheel_text_error(struct why why, const char *subject, struct word word, const char *cause);

#endif
