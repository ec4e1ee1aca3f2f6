/* SPDX-License-Identifier: MIT */
/*
 * Reads ASCII text in the same way in every locale. A function that takes @at moves *@at past what
 * it has read, and returns whether the text was valid.
 */
#ifndef TWHEEL_SCAN_H
#define TWHEEL_SCAN_H

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define DIGITS "0123456789"
#define SPACES " \t\r\n\v\f"
#define MINUS_SIGN "\u2212"
#define EN_DASH "\u2013" /* Editors put it in place of a minus. */
#define MAX_NUMBER 99999

static inline char upper(char c)
{
	return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

static inline bool is_letter(char c)
{
	return upper(c) >= 'A' && upper(c) <= 'Z';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool skip_one_of(const char **at, const char *characters)
{
	if (!**at || !strchr(characters, **at))
		return false;
	++*at;
	return true;
}

/* Reads a number from @min to @max. @max must not exceed MAX_NUMBER. */
static inline bool take_number(const char **at, int min, int max, int *value)
{
	const char *start = *at;

	for (*value = 0; is_digit(**at); ++*at)
		*value = MIN(*value * 10 + (**at - '0'), MAX_NUMBER + 1);
	return *at != start && *value >= min && *value <= max;
}

/* Reads a number of at least @min digits, and stops after @max of them. */
static inline bool take_digits(const char **at, int min, int max, int *value)
{
	int count = 0;

	for (*value = 0; count < max && is_digit(**at); count++, ++*at)
		*value = *value * 10 + (**at - '0');
	return count >= min;
}

static inline bool take_sign(const char **at, int *sign)
{
	size_t length = strlen(MINUS_SIGN);

	*sign = **at == '+' ? 1 : -1;
	if (strncmp(*at, MINUS_SIGN, length) != 0 && strncmp(*at, EN_DASH, length) != 0)
		return skip_one_of(at, "+-");
	*at += length;
	return true;
}

/* Reads an offset from UTC, such as +05:30, +5:30, +0530, +05 or +5. */
static inline bool take_utc_offset(const char **at, int *seconds)
{
	int sign, hours, minutes = 0;

	if (!take_sign(at, &sign) || strspn(*at, DIGITS) == 3 || !take_digits(at, 1, 2, &hours))
		return false;
	if ((skip_one_of(at, ":") || is_digit(**at)) && !take_digits(at, 2, 2, &minutes))
		return false;
	*seconds = sign * (hours * 60 + minutes) * 60;
	return hours < 24 && minutes < 60;
}

/*
 * Decodes the UTF-8 character at @text into *@code. Returns its length, or 0 if it is invalid.
 * Unlike mbrtowc(), this does not depend on the program's locale.
 */
static inline int decode_utf8(const char *text, unsigned int *code)
{
	static const unsigned int smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	int length = __builtin_clz(~((unsigned int)*text << 24));

	*code = *text & 0xff >> length;
	if (length < 2 || length > 4)
		return !length;
	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* Returns how much of @text a message can quote: up to @max bytes, in whole UTF-8 characters. */
static inline int excerpt_length(const char *text, size_t length, size_t max)
{
	while (max && max < length && (text[max] & 0xc0) == 0x80)
		max--;
	return MIN(length, max);
}

/* Makes a message that quotes input safe for terminals, logs and line-based protocols. */
static inline void replace_controls(char *message)
{
	for (char *c = message; *c; c++) {
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = strchr(SPACES, *c) ? ' ' : '?';
	}
}

#endif
