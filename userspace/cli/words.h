/* SPDX-License-Identifier: MIT */
/* Splits UTF-8 text into words. Editors and input methods also type spaces that are not ASCII. */
#ifndef TWHEEL_CLI_WORDS_H
#define TWHEEL_CLI_WORDS_H

#include "../lib/scan.h"

/* Returns the length in bytes of the space at @at, or 0 if there is none. */
static inline size_t space_at(const char *at)
{
	/* These are the no-break, narrow no-break and ideographic spaces. */
	static const char *const wide[] = { "\xc2\xa0", "\xe2\x80\xaf", "\xe3\x80\x80" };

	if ((unsigned char)*at < 0xc2)
		return *at == ' ' || (*at >= '\t' && *at <= '\r');
	for (size_t i = 0; i < sizeof(wide) / sizeof(*wide); i++) {
		if (!strncmp(at, wide[i], strlen(wide[i])))
			return strlen(wide[i]);
	}
	return 0;
}

static inline bool ends_word(const char *at)
{
	return !*at || space_at(at);
}

static inline const char *skip_spaces(const char *at)
{
	for (size_t length; (length = space_at(at));)
		at += length;
	return at;
}

static inline const char *skip_word(const char *at)
{
	while (!ends_word(at))
		at++;
	return at;
}

static inline const char *last_word_end(const char *at)
{
	const char *end = at;

	for (; *at; at = skip_spaces(end))
		end = skip_word(at);
	return end;
}

#endif
