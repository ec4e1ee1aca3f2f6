/* SPDX-License-Identifier: MIT */
/* The Gregorian calendar, from year 1. Days are numbered from 1970-01-01 and months from 1. */
#ifndef TWHEEL_CALENDAR_H
#define TWHEEL_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

#define MINUTE_S 60
#define HOUR_S 3600
#define DAY_S 86400

enum {
	SUNDAY = 0,
	SATURDAY = 6
};

static inline int64_t floor_div(int64_t value, int64_t divisor)
{
	return value / divisor - (value % divisor < 0);
}

static inline bool is_leap_year(int year)
{
	return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int64_t month_start(int year, int month)
{
	static const int before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334 };
	const int days_before_1970 = 719162;
	int64_t past = year - 1;

	return past * 365 + past / 4 - past / 100 + past / 400 - days_before_1970 +
	       before[month - 1] + (month > 2 && is_leap_year(year));
}

static inline int month_length(int year, int month)
{
	static const int lengths[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

	return lengths[month - 1] + (month == 2 && is_leap_year(year));
}

static inline int year_of(int64_t day)
{
	int year = 1971 + day / 365;

	while (month_start(year, 1) > day)
		year--;
	return year;
}

static inline int weekday_of(int64_t day)
{
	int64_t since_a_sunday = day + 4;

	return since_a_sunday - floor_div(since_a_sunday, 7) * 7;
}

#endif
