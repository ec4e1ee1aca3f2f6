// SPDX-License-Identifier: MIT
/* A zone's file ends with a POSIX TZ string, which is the rule for the years after its table. */

#include "../scan.h"
#include "calendar.h"
#include "zone.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

static bool take_name(const char **at)
{
	bool quoted = skip_one_of(at, "<");
	size_t length = strspn(*at, quoted ? LETTERS DIGITS "+-" : LETTERS);

	*at += length;
	return length && (!quoted || skip_one_of(at, ">"));
}

/* Reads [+-]hh[:mm[:ss]] as seconds. */
static bool take_time(const char **at, int max_hours, int *time)
{
	int hours, minutes = 0, seconds = 0;
	bool negative = !skip_one_of(at, "+") && skip_one_of(at, "-");

	if (!take_number(at, 0, max_hours, &hours) ||
	    (skip_one_of(at, ":") && !take_number(at, 0, 59, &minutes)) ||
	    (skip_one_of(at, ":") && !take_number(at, 0, 59, &seconds)))
		return false;
	*time = (hours * HOUR_S + minutes * MINUTE_S + seconds) * (negative ? -1 : 1);
	return true;
}

static bool take_offset(const char **at, int *offset)
{
	if (!take_time(at, 24, offset))
		return false;
	*offset = -*offset; /* POSIX counts offsets westward. */
	return true;
}

static bool take_day(const char **at, struct zone_date *date)
{
	if (skip_one_of(at, "M")) {
		date->kind = ZONE_WEEKDAY_OF_MONTH;
		return take_number(at, 1, 12, &date->month) && skip_one_of(at, ".") &&
		       take_number(at, 1, 5, &date->week) && skip_one_of(at, ".") &&
		       take_number(at, 0, 6, &date->day);
	}
	if (skip_one_of(at, "J")) {
		date->kind = ZONE_DAY_WITHOUT_LEAP;
		return take_number(at, 1, 365, &date->day);
	}
	date->kind = ZONE_DAY_FROM_0;
	return take_number(at, 0, 365, &date->day);
}

static bool take_date(const char **at, struct zone_date *date)
{
	date->time = 2 * HOUR_S;
	return skip_one_of(at, ",") && take_day(at, date) &&
	       (!skip_one_of(at, "/") || take_time(at, 167, &date->time));
}

bool twheel_zone_rule_parse(struct zone_rule *rule, const char *text)
{
	if (!take_name(&text) || !take_offset(&text, &rule->standard))
		return false;
	rule->has_daylight = *text;
	if (!rule->has_daylight)
		return true;
	rule->daylight = rule->standard + HOUR_S;
	return take_name(&text) && (*text == ',' || take_offset(&text, &rule->daylight)) &&
	       take_date(&text, &rule->start) && take_date(&text, &rule->end) && !*text;
}

static int64_t day_in_year(const struct zone_date *date, int year)
{
	int64_t first;
	int day;

	if (date->kind == ZONE_DAY_FROM_0)
		return month_start(year, 1) + date->day;
	if (date->kind == ZONE_DAY_WITHOUT_LEAP)
		return month_start(year, 1) + date->day - !(date->day >= 60 && is_leap_year(year));

	first = month_start(year, date->month);
	day = (date->day - weekday_of(first) + 7) % 7 + (date->week - 1) * 7;
	return first + (day < month_length(year, date->month) ? day : day - 7);
}

int twheel_zone_rule_offset(const struct zone_rule *rule, int64_t time, int64_t *until)
{
	int this_year = year_of(floor_div(time, DAY_S)), offset = rule->standard;
	int64_t since = INT64_MIN;

	*until = INT64_MAX;
	if (!rule->has_daylight)
		return offset;

	/*
	 * A change may fall in a neighbouring year. If one year's end and the next one's start
	 * coincide, the start wins, which gives daylight saving all year.
	 */
	for (int year = this_year - 2; year <= this_year + 2; year++) {
		for (int ends = 0; ends < 2; ends++) {
			const struct zone_date *date = ends ? &rule->end : &rule->start;
			int64_t change = day_in_year(date, year) * DAY_S + date->time -
					 (ends ? rule->daylight : rule->standard);

			if (change > time && change < *until)
				*until = change;
			if (change <= time && change >= since) {
				since = change;
				offset = ends ? rule->standard : rule->daylight;
			}
		}
	}
	return offset;
}
