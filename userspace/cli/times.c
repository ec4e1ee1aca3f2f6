// SPDX-License-Identifier: MIT

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "../lib/cron/calendar.h"
#include "cli.h"
#include "times.h"

#define DIGITS "0123456789"

struct unit {
	const char *name;
	int64_t ns;
};

/* Largest first. */
static const struct unit units[] = {
	{ "d", (DAY_S * TWHEEL_SEC) },
	{ "h", (HOUR_S * TWHEEL_SEC) },
	{ "m", (MINUTE_S * TWHEEL_SEC) },
	{ "s", TWHEEL_SEC },
	{ "ms", TWHEEL_MSEC },
	{ "us", TWHEEL_USEC },
	{ "ns", 1 },
};

static bool skip(const char **at, const char *any_of)
{
	if (!**at || !strchr(any_of, **at))
		return false;
	++*at;
	return true;
}

static const struct unit *take_unit(const char **at)
{
	size_t length = 0;

	while (isalpha((unsigned char)(*at)[length]))
		length++;
	/* Any case will do, but a lone M might mean months. */
	if (length == 1 && **at == 'M')
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strlen(units[i].name) == length && !strncasecmp(*at, units[i].name, length)) {
			*at += length;
			return &units[i];
		}
	}
	return NULL;
}

/* The part of @unit_ns that the digits after a point stand for, rounded up: never early. */
static int64_t fraction_of(int64_t unit_ns, const char *digits)
{
	int64_t part = 0;

	for (size_t i = strspn(digits, DIGITS); i--;)
		part = (part + (digits[i] - '0') * unit_ns + 9) / 10;
	return part;
}

/* Adds one number and its unit to *@total_ns. */
static const char *take_term(const char **at, int64_t *total_ns)
{
	const char *start = *at, *fraction = "";
	const struct unit *unit;
	bool overflow = false;
	int64_t whole = 0;

	for (; isdigit((unsigned char)**at); ++*at)
		overflow = overflow || __builtin_mul_overflow(whole, 10, &whole) ||
			   __builtin_add_overflow(whole, **at - '0', &whole);
	if (**at == '.' && isdigit((unsigned char)(*at)[1])) {
		fraction = *at + 1;
		*at = fraction + strspn(fraction, DIGITS);
	}
	if (*at == start)
		return **at == '-' ? "it cannot be negative" : DURATION_SYNTAX;
	if (**at == ',')
		return "write the number with a point and no commas, as in 1.5s or 1500ms";
	unit = take_unit(at);
	if (!unit)
		return DURATION_SYNTAX;
	if (overflow || __builtin_mul_overflow(whole, unit->ns, &whole) ||
	    __builtin_add_overflow(whole, fraction_of(unit->ns, fraction), &whole) ||
	    __builtin_add_overflow(*total_ns, whole, total_ns))
		return "it is longer than 292 years";
	return NULL;
}

const char *take_duration(const char **at, int64_t *duration_ns)
{
	const char *cause;

	*duration_ns = 0;
	/* Zero needs no unit. */
	if (**at == '0' && !isgraph((unsigned char)(*at)[1])) {
		++*at;
		return NULL;
	}
	do {
		cause = take_term(at, duration_ns);
	} while (!cause && isdigit((unsigned char)**at));
	return cause;
}

/* Exactly @count digits, then one of @separators unless that is NULL. */
static bool take_digits(const char **at, int count, int *value, const char *separators)
{
	for (*value = 0; count--; ++*at) {
		if (!isdigit((unsigned char)**at))
			return false;
		*value = *value * 10 + (**at - '0');
	}
	return !separators || skip(at, separators);
}

static bool take_utc_offset(const char **at, int *offset_s)
{
	int sign = **at == '-' ? -1 : 1, hours = 0, minutes = 0;

	if (!skip(at, "Zz") && (!skip(at, "+-") || !take_digits(at, 2, &hours, ":") ||
				!take_digits(at, 2, &minutes, NULL)))
		return false;
	*offset_s = sign * (hours * HOUR_S + minutes * MINUTE_S);
	return hours < 24 && minutes < 60;
}

const char *take_instant(const char **at, int64_t *realtime_ns)
{
	int year, month, day, hour, minute, second, offset_s;
	int64_t seconds, fraction_ns = 0;

	/* RFC 3339 allows a space for the T, and date --rfc-3339 prints one. */
	if (!take_digits(at, 4, &year, "-") || !take_digits(at, 2, &month, "-") ||
	    !take_digits(at, 2, &day, "Tt ") || !take_digits(at, 2, &hour, ":") ||
	    !take_digits(at, 2, &minute, ":") || !take_digits(at, 2, &second, NULL))
		return INSTANT_SYNTAX;
	if (skip(at, ".,")) {
		if (!isdigit((unsigned char)**at))
			return INSTANT_SYNTAX;
		fraction_ns = fraction_of(TWHEEL_SEC, *at);
		*at += strspn(*at, DIGITS);
	}
	if (!take_utc_offset(at, &offset_s))
		return "it must end with Z or an offset from UTC, such as +05:30";
	if (!year || month < 1 || month > 12 || day < 1 || day > month_length(year, month))
		return "there is no such date";
	if (hour > 23 || minute > 59 || second > 60)
		return "there is no such time of day";

	seconds = (month_start(year, month) + day - 1) * DAY_S + hour * HOUR_S + minute * MINUTE_S +
		  second - offset_s;
	if (seconds >= TWHEEL_NEVER / TWHEEL_SEC)
		return "the clock ends in April 2262";
	/* All that is before the clock's range is equally past. */
	if (seconds < INT64_MIN / TWHEEL_SEC)
		seconds = INT64_MIN / TWHEEL_SEC;
	*realtime_ns = seconds * TWHEEL_SEC + fraction_ns;
	return NULL;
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
		 __builtin_fabs(size) < 1000 ? "%.4g%s" : "%.0f%s", size, unit->name);
	return result;
}

struct time_text format_instant(int64_t realtime_ns)
{
	int64_t seconds = floor_div(realtime_ns, TWHEEL_SEC), day = floor_div(seconds, DAY_S);
	int year = year_of(day), month = 12, time = seconds - day * DAY_S;
	struct time_text result;
	struct tm tm;

	/* Not gmtime(), whose time_t may end in 2038. */
	while (month_start(year, month) > day)
		month--;
	tm = (struct tm){
		.tm_year = year - 1900,
		.tm_mon = month - 1,
		.tm_mday = day - month_start(year, month) + 1,
		.tm_hour = time / HOUR_S,
		.tm_min = time / MINUTE_S % 60,
		.tm_sec = time % MINUTE_S,
	};
	strftime(result.text, sizeof(result.text), "%Y-%m-%dT%H:%M:%SZ", &tm);
	return result;
}
