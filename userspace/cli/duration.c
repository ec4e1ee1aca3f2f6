// SPDX-License-Identifier: MIT
/* Reads and prints durations, such as 1h30m, 30 min or PT30M. strtod() would lose nanoseconds. */

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli.h"
#include "times.h"
#include "words.h"

#define WEEK_NS (7 * DAY_NS)

struct unit {
	const char *symbol;
	int64_t ns; /* 0 for months and years, whose length varies */
	const char *names[4]; /* in the singular; a final s is accepted too */
};

/* The units that are used for printing come first, from the largest down to 1 ns. */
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

struct duration {
	int64_t ns;
	int64_t unit_ns; /* the unit of its last number, or 0 if that has no fixed one */
	const char *ambiguity; /* why it could mean something else, or NULL */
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

	while (is_letter(text[length]) || (text[length] & 0x80 && !space_at(text + length)))
		length++;
	singular = length - (length && tolower((unsigned char)text[length - 1]) == 's');
	*at += length;
	/* Symbols are by far the most common, so they are all tried before any name. */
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

struct decimal {
	uint64_t whole; /* UINT64_MAX if it is too large */
	const char *fraction; /* the digits after the point */
};

static bool take_decimal(const char **at, const char *points, struct decimal *number)
{
	const char *start = *at, *fraction;

	*number = (struct decimal){ .fraction = "" };
	for (; is_digit(**at); ++*at)
		number->whole = number->whole > INT64_MAX / 10 ? UINT64_MAX :
								 number->whole * 10 + (**at - '0');
	fraction = *at;
	if (skip_one_of(&fraction, points) && is_digit(*fraction)) {
		number->fraction = fraction;
		*at = fraction + strspn(fraction, DIGITS);
	}
	return *at != start;
}

static const char *add_term(struct duration *sum, const struct decimal *number, int64_t unit_ns)
{
	int64_t term_ns;

	sum->unit_ns = unit_ns;
	if (!unit_ns && (number->whole || fraction_of(1, number->fraction)))
		return "months and years have no fixed length: write 30d for days, or 30m for minutes";
	if (__builtin_mul_overflow(number->whole, unit_ns, &term_ns) ||
	    __builtin_add_overflow(term_ns, fraction_of(unit_ns, number->fraction), &term_ns) ||
	    __builtin_add_overflow(sum->ns, term_ns, &sum->ns))
		return "a duration is at most 292 years";
	return NULL;
}

/* Reads numbers with units, as in 1h30m. Only the first may have a space before its unit. */
static const char *take_terms(const char **at, struct duration *sum)
{
	const char *cause = NULL;

	skip_one_of(at, "+");
	for (bool first = true; !cause && (first || is_digit(**at)); first = false) {
		const struct unit *unit;
		struct decimal number;
		const char *name;

		if (!take_decimal(at, ".", &number))
			return **at == '-' ? "a duration cannot be negative" : DURATION_SYNTAX;
		name = *at = first ? skip_spaces(*at) : *at;
		unit = take_unit(at);
		if (!unit)
			return DURATION_SYNTAX;
		if (*name == 'M' && *at == name + 1)
			sum->ambiguity =
				"the unit M could be months or minutes: write m or min for minutes";
		cause = add_term(sum, &number, unit->ns);
	}
	return cause;
}

/* Reads what follows the P of an ISO 8601 duration, such as P1DT2H30M. */
static const char *take_iso_duration(const char **at, struct duration *sum)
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
		struct decimal number;
		const char *cause;

		after_t = after_t || skip_one_of(at, "Tt");
		if (!take_decimal(at, ".,", &number))
			return syntax;
		while (parts[part].after_t != after_t || !skip_one_of(at, parts[part].letter)) {
			if (++part == ARRAY_SIZE(parts))
				return syntax;
		}
		cause = add_term(sum, &number, parts[part].ns);
		if (cause)
			return cause;
	} while (++part < ARRAY_SIZE(parts) && isalnum((unsigned char)**at));
	return NULL;
}

static const char *take_single_duration(const char **at, struct duration *sum)
{
	const char *start = *at, *cause;

	if (upper(*start) == 'P' && is_digit(start[1 + (upper(start[1]) == 'T')])) {
		++*at;
		return take_iso_duration(at, sum);
	}
	cause = take_terms(at, sum);
	if (cause && *start == '0' && !isalnum((unsigned char)start[1]) && start[1] != '.') {
		*sum = (struct duration){ 0 }; /* Zero needs no unit. */
		*at = start + 1;
		return NULL;
	}
	return cause;
}

const char *take_duration(const char **at, int64_t *duration_ns)
{
	struct duration sum = { 0 };
	const char *cause = take_single_duration(at, &sum);

	*duration_ns = sum.ns;
	return cause ?: sum.ambiguity;
}

/* Reads the 01:30:00 of "1 day 01:30:00", which is how PostgreSQL prints an interval. */
static bool take_clock_time(const char **at, struct duration *duration)
{
	const char *end = *at;
	int hours, minutes, seconds;

	if (!take_digits(&end, 1, 2, &hours) || !skip_one_of(&end, ":") ||
	    !take_digits(&end, 1, 2, &minutes) || !skip_one_of(&end, ":") ||
	    !take_digits(&end, 1, 2, &seconds))
		return false;
	duration->ns = hours * HOUR_NS + minutes * MINUTE_NS + seconds * TWHEEL_SEC;
	duration->unit_ns = TWHEEL_SEC;
	*at = end;
	return true;
}

/*
 * Adds the next words to @sum if they look like more of the duration, as "30m" does after "1h".
 * A larger unit that stands apart from its number does not: in "1s 5 days left", it is text.
 */
static bool take_continuation(const char **at, struct duration *sum)
{
	const char *start = skip_spaces(*at), *end;
	struct duration more = { 0 };
	size_t length = skip_word(start) - start;

	if (is_spelled(start, length, "and") || is_spelled(start, length, "+") ||
	    is_spelled(start, length, "&"))
		start = skip_spaces(start + length);
	end = start;
	if (!(sum->unit_ns >= DAY_NS && take_clock_time(&end, &more)) &&
	    take_single_duration(&end, &more))
		return false;
	/* A 0 without a unit, as in "0 errors", is text. */
	if (end == start + 1 || !ends_word(end + strspn(end, ",;:.!?)")) ||
	    (end > skip_word(start) && sum->unit_ns && more.unit_ns > sum->unit_ns) ||
	    __builtin_add_overflow(sum->ns, more.ns, &more.ns))
		return false;
	*sum = more;
	*at = end;
	return true;
}

const char *take_spaced_duration(const char **at, int64_t *duration_ns)
{
	struct duration sum = { 0 };
	const char *cause = take_single_duration(at, &sum) ?: sum.ambiguity;

	while (!cause && take_continuation(at, &sum))
		;
	*duration_ns = sum.ns;
	return cause;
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
	struct time_text result = { "0s" };
	size_t length = 0;

	for (const struct unit *unit = units; duration_ns; duration_ns %= unit++->ns) {
		if (duration_ns >= unit->ns)
			length += snprintf(result.text + length, sizeof(result.text) - length,
					   "%" PRId64 "%s", duration_ns / unit->ns, unit->symbol);
	}
	return result;
}
