// SPDX-License-Identifier: MIT
/* Durations: 1h30m, 30 min, or ISO 8601's PT30M. Not strtod(), which would lose nanoseconds. */

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "times.h"
#include "words.h"

#define WEEK_NS (7 * DAY_NS)

struct unit {
	const char *symbol;
	int64_t ns; /* 0 if it varies */
	const char *names[4]; /* which may have an s added */
};

/* Those that are printed come first, from the largest down to 1 ns. */
static const struct unit units[] = {
	{ "d", DAY_NS, { "day" } },
	{ "h", HOUR_NS, { "hr", "hour" } },
	{ "m", MINUTE_NS, { "min", "minute" } },
	{ "s", TWHEEL_SEC, { "sec", "second" } },
	{ "ms", TWHEEL_MSEC, { "msec", "milli", "millisec", "millisecond" } },
	{ "us", TWHEEL_USEC, { "usec", "micro", "microsec", "microsecond" } },
	{ "ns", 1, { "nsec", "nano", "nanosec", "nanosecond" } },
	{ "\u00b5s", TWHEEL_USEC, { "\u00b5sec" } }, /* the micro sign */
	{ "\u03bcs", TWHEEL_USEC, { "\u03bcsec" } }, /* Greek mu */
	{ "w", WEEK_NS, { "wk", "week" } },
	{ "y", 0, { "yr", "year", "mo", "month" } },
};

struct number {
	int64_t whole;
	const char *fraction;
	bool overflow;
};

static bool is_spelled(const char *text, size_t length, const char *name)
{
	return name && tolower((unsigned char)*text) == (unsigned char)*name &&
	       strlen(name) == length && !strncasecmp(text, name, length);
}

static const struct unit *take_unit(const char **at)
{
	const char *text = *at;
	size_t length = 0, singular;

	while (isalpha((unsigned char)text[length]) ||
	       (text[length] & 0x80 && !space_at(text + length)))
		length++;
	singular = length - (length && tolower((unsigned char)text[length - 1]) == 's');
	*at += length;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (is_spelled(text, length, units[i].symbol))
			return &units[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names); j++) {
			if (is_spelled(text, singular, units[i].names[j]))
				return &units[i];
		}
	}
	return NULL;
}

int64_t fraction_of(int64_t unit_ns, const char *digits)
{
	int64_t part = 0;

	for (size_t i = strspn(digits, DIGITS); i--;)
		part = (part + (digits[i] - '0') * unit_ns + 9) / 10;
	return part;
}

static bool take_number(const char **at, const char *points, struct number *number)
{
	const char *start = *at, *fraction;

	*number = (struct number){ .fraction = "" };
	for (; isdigit((unsigned char)**at); ++*at)
		number->overflow |= __builtin_mul_overflow(number->whole, 10, &number->whole) ||
				    __builtin_add_overflow(number->whole, **at - '0',
							   &number->whole);
	fraction = *at;
	if (skip_one_of(&fraction, points) && isdigit((unsigned char)*fraction)) {
		number->fraction = fraction;
		*at = fraction + strspn(fraction, DIGITS);
	}
	return *at != start;
}

static const char *add(int64_t *total_ns, const struct number *number, int64_t unit_ns)
{
	int64_t term_ns;

	if (!unit_ns && (number->whole || fraction_of(1, number->fraction)))
		return "months and years have no fixed length: write 30d for days, or 30m for minutes";
	if (number->overflow || __builtin_mul_overflow(number->whole, unit_ns, &term_ns) ||
	    __builtin_add_overflow(term_ns, fraction_of(unit_ns, number->fraction), &term_ns) ||
	    __builtin_add_overflow(*total_ns, term_ns, total_ns))
		return "it is longer than 292 years";
	return NULL;
}

/* Adds one number and its unit to *@total_ns. Only in the first may they be apart. */
static const char *take_term(const char **at, int64_t *total_ns, bool first)
{
	const struct unit *unit;
	struct number number;
	const char *name, *end;

	if (!take_number(at, ".", &number))
		return **at == '-' ? "it cannot be negative" : DURATION_SYNTAX;
	if (**at == ',' && isdigit((unsigned char)(*at)[1]))
		return "write the number with a point and no commas, as in 1.5s or 1500ms";
	if (**at == ':')
		return "colons leave the units in doubt: write them, as in 1h30m or 1m30s";
	name = end = first ? skip_spaces(*at) : *at;
	unit = take_unit(&end);
	if (!unit)
		return DURATION_SYNTAX;
	*at = end;
	if (*name == 'M' && end == name + 1)
		return "the unit M could be months or minutes: write m or min for minutes";
	return add(total_ns, &number, unit->ns);
}

/* What follows the P of P1DT2H30M. */
static const char *take_iso_duration(const char **at, int64_t *total_ns)
{
	static const struct {
		const char *letter;
		int64_t ns;
		bool after_t;
	} parts[] = {
		{ "Yy", 0, false },	    { "Mm", 0, false },	     { "Ww", WEEK_NS, false },
		{ "Dd", DAY_NS, false },    { "Hh", HOUR_NS, true }, { "Mm", MINUTE_NS, true },
		{ "Ss", TWHEEL_SEC, true },
	};
	const char *const syntax = "an ISO 8601 duration is like PT30M or P1DT12H";
	bool after_t = false;
	size_t part = 0;

	do {
		struct number number;
		const char *cause;

		after_t = after_t || skip_one_of(at, "Tt");
		if (!take_number(at, ".,", &number))
			return syntax;
		while (parts[part].after_t != after_t || !skip_one_of(at, parts[part].letter)) {
			if (++part == ARRAY_SIZE(parts))
				return syntax;
		}
		cause = add(total_ns, &number, parts[part].ns);
		if (cause)
			return cause;
	} while (++part < ARRAY_SIZE(parts) && isalnum((unsigned char)**at));
	return NULL;
}

const char *take_duration(const char **at, int64_t *duration_ns)
{
	const char *cause, *next = *at + 1;

	*duration_ns = 0;
	/* Zero needs no unit, so the word after it is never taken for one. */
	if (**at == '0' && ends_word(next)) {
		*at = next;
		return NULL;
	}
	if (toupper((unsigned char)**at) == 'P' &&
	    isdigit((unsigned char)next[toupper((unsigned char)*next) == 'T'])) {
		*at = next;
		return take_iso_duration(at, duration_ns);
	}
	skip_one_of(at, "+");
	cause = take_term(at, duration_ns, true);
	while (!cause && isdigit((unsigned char)**at))
		cause = take_term(at, duration_ns, false);
	return cause;
}

/* The 01:30:00 of "1 day 01:30:00", as PostgreSQL and Python print it. */
static bool take_clock_time(const char **at, int64_t *duration_ns)
{
	char hours[3], minutes[3], seconds[3];
	int length = 0;

	if (sscanf(*at, "%2[0-9]:%2[0-9]:%2[0-9]%n", hours, minutes, seconds, &length) != 3)
		return false;
	*duration_ns = atol(hours) * HOUR_NS + atol(minutes) * MINUTE_NS +
		       atol(seconds) * TWHEEL_SEC;
	*at += length;
	return true;
}

/* This is only for a warning, so it may guess that M is minutes. */
static bool take_likely_duration(const char **at, int64_t *duration_ns)
{
	char lower[64] = "";
	const char *end = lower;

	for (size_t i = 0; i < sizeof(lower) - 1 && (*at)[i]; i++)
		lower[i] = (char)tolower((unsigned char)(*at)[i]);
	if (!isdigit((unsigned char)lower[*lower == '+']) ||
	    (*lower == '0' && ends_word(lower + 1)) ||
	    (!take_clock_time(&end, duration_ns) && take_duration(&end, duration_ns)))
		return false;
	*at += end - lower;
	return ends_word(*at + strspn(*at, ",;:.!)"));
}

void take_more_durations(const char **at, int64_t *total_ns)
{
	for (;;) {
		const char *next = skip_spaces(*at);
		int64_t more_ns, sum_ns;

		if (!strncasecmp(next, "and", 3) && space_at(next + 3))
			next = skip_spaces(next + 3);
		if (!take_likely_duration(&next, &more_ns) ||
		    __builtin_add_overflow(*total_ns, more_ns, &sum_ns))
			return;
		*total_ns = sum_ns;
		*at = next;
	}
}

struct time_text format_duration(int64_t duration_ns)
{
	double size = __builtin_fabs((double)duration_ns);
	const struct unit *unit = units;
	struct time_text result;

	while (unit->ns > 1 && size < (double)unit->ns)
		unit++;
	size = (double)duration_ns / (double)unit->ns;
	snprintf(result.text, sizeof(result.text),
		 __builtin_fabs(size) < 1000 ? "%.4g%s" : "%.0f%s", size, unit->symbol);
	return result;
}

struct time_text format_exact_duration(int64_t duration_ns)
{
	struct time_text result = { "0" };
	size_t length = 0;

	for (const struct unit *unit = units; duration_ns; duration_ns %= unit++->ns) {
		if (duration_ns >= unit->ns)
			length += snprintf(result.text + length, sizeof(result.text) - length,
					   "%" PRId64 "%s", duration_ns / unit->ns, unit->symbol);
	}
	return result;
}
