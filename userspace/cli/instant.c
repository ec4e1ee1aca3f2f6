// SPDX-License-Identifier: MIT
/*
 * Reads and prints dates and times in the forms of ISO 8601, and common variants of them.
 * strptime() cannot read fractions, and C libraries differ on its %z and on white space.
 */

#include <stdio.h>

#include "../lib/cron/calendar.h"
#include "times.h"
#include "words.h"

#define NO_DATE "there is no such date"
#define NO_TIME "there is no such time of day"

/* Reads the 05-7 or 057 after a W. Week 1 holds 4 January, and a week is in its Thursday's year. */
static const char *take_week_date(const char **at, int year, int64_t *date)
{
	int64_t january_4 = month_start(year, 1) + 3, thursday;
	int week, weekday;

	if (!take_digits(at, 2, 2, &week))
		return INSTANT_SYNTAX;
	skip_one_of(at, "-");
	if (!take_digits(at, 1, 1, &weekday))
		return INSTANT_SYNTAX;
	thursday = january_4 + (week - 1) * 7 + 3 - (weekday_of(january_4) + 6) % 7;
	*date = thursday + weekday - 4;
	return week && year_of(thursday) == year && weekday >= 1 && weekday <= 7 ? NULL : NO_DATE;
}

/*
 * Reads 2027-01-31, 2027/1/31, 20270131, a day of the year such as 2027-031, or a week date such as
 * 2027-W04-7. *@date counts days from 1970-01-01.
 */
static const char *take_date(const char **at, int64_t *date)
{
	int year, month = 1, day;
	bool separated, ordinal;

	if (!take_digits(at, 4, 4, &year))
		return INSTANT_SYNTAX;
	if (!year)
		return NO_DATE;
	separated = skip_one_of(at, "-/.");
	if (skip_one_of(at, "Ww"))
		return take_week_date(at, year, date);
	ordinal = strspn(*at, DIGITS) == 3;
	if (ordinal)
		take_digits(at, 3, 3, &day);
	else if (!take_digits(at, 2 - separated, 2, &month) ||
		 skip_one_of(at, "-/.") != separated || !take_digits(at, 2 - separated, 2, &day) ||
		 (separated && is_digit(**at)))
		return INSTANT_SYNTAX;

	if (month < 1 || month > 12 || day < 1 ||
	    day > (ordinal ? 365 + is_leap_year(year) : month_length(year, month)))
		return NO_DATE;
	*date = month_start(year, month) + day - 1;
	return NULL;
}

/* Reads 14:00:00 or 140000. The time may stop after the hour or minute, and end with a fraction. */
static const char *take_time_of_day(const char **at, int64_t *time_ns)
{
	static const int64_t units_ns[] = { HOUR_NS, MINUTE_NS, TWHEEL_SEC };
	static const int limits[] = { 24, 59, 60 };
	bool colons = (*at)[strspn(*at, DIGITS)] == ':';
	int part = 0, hour = 0, value;

	for (*time_ns = 0;; part++) {
		if (!take_digits(at, colons && !part ? 1 : 2, 2, &value))
			return INSTANT_SYNTAX;
		if (value > limits[part])
			return NO_TIME;
		hour = part ? hour : value;
		*time_ns += value * units_ns[part];
		if (part == 2 || !(colons ? skip_one_of(at, ":") : is_digit(**at)))
			break;
	}
	if ((**at == '.' || **at == ',') && is_digit((*at)[1])) {
		/* In ISO 8601, 14.30 is 14:18, but whoever writes it means 14:30. */
		if (!part)
			return "write a colon after the hour, as in 14:30";
		*time_ns += fraction_of(units_ns[part], ++*at);
		*at += strspn(*at, DIGITS);
	}
	/* 24:00 is the end of the day, and the only valid time in that hour. */
	return hour == 24 && *time_ns > DAY_NS ? NO_TIME : NULL;
}

static bool may_be_an_offset(const char *at)
{
	size_t digits;
	int sign;

	digits = take_sign(&at, &sign) ? strspn(skip_spaces(at), DIGITS) : 0;
	return digits >= 1 && digits <= 4;
}

static const char *take_zone(const char **at, int *offset_s)
{
	const char *start = skip_spaces(*at);
	bool joined = start == *at;

	*offset_s = 0;
	*at = start;
	if (skip_one_of(at, "Zz"))
		return NULL;
	if (!strncasecmp(start, "UTC", 3) || !strncasecmp(start, "GMT", 3)) {
		*at = start + 3;
		if (!may_be_an_offset(skip_spaces(*at)))
			return NULL;
		*at = skip_spaces(*at);
		if (take_utc_offset(at, offset_s) && !*offset_s)
			return NULL;
		return "POSIX and Java read a sign after UTC or GMT in opposite ways: write the offset alone, as +08:00 for a zone ahead of UTC";
	}
	/* "14:00 -10 degrees" is refused, because the number could be an offset or text. */
	if (take_utc_offset(at, offset_s) &&
	    (joined || *at - strpbrk(start, DIGITS) > 2 || !*skip_spaces(*at)))
		return NULL;
	return INSTANT_SYNTAX;
}

const char *take_instant(const char **at, int64_t *realtime_ns)
{
	const char *cause, *time;
	int64_t date, time_ns, seconds;
	int offset_s;

	*at = skip_spaces(*at);
	cause = take_date(at, &date);
	if (cause)
		return cause;
	time = skip_spaces(*at);
	if (is_digit(*time))
		*at = time;
	else
		skip_one_of(at, "Tt_");
	cause = take_time_of_day(at, &time_ns);
	if (!cause)
		cause = take_zone(at, &offset_s);
	if (cause)
		return cause;
	/* Java adds the zone's name, as in +01:00[Europe/Berlin]. The offset is enough. */
	if (**at == '[' && skip_word(*at)[-1] == ']')
		*at = skip_word(*at);

	seconds = date * DAY_S + time_ns / TWHEEL_SEC - offset_s;
	if (seconds + !!(time_ns % TWHEEL_SEC) > TWHEEL_NEVER / TWHEEL_SEC)
		return "the clock ends in April 2262";
	/* A time before the clock's range is simply in the past. */
	if (seconds < INT64_MIN / TWHEEL_SEC)
		seconds = INT64_MIN / TWHEEL_SEC;
	*realtime_ns = seconds * TWHEEL_SEC + time_ns % TWHEEL_SEC;
	return NULL;
}

struct time_text format_instant(int64_t realtime_ns)
{
	int64_t seconds = realtime_ns / TWHEEL_SEC, date = seconds / DAY_S;
	int year = year_of(date), month = 12, time = seconds % DAY_S;
	struct time_text result;

	while (month_start(year, month) > date)
		month--;
	snprintf(result.text, sizeof(result.text), "%d-%02d-%02dT%02d:%02d:%02dZ", year, month,
		 (int)(date - month_start(year, month)) + 1, time / HOUR_S, time / MINUTE_S % 60,
		 time % MINUTE_S);
	return result;
}
