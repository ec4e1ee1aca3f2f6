// SPDX-License-Identifier: MIT
/* Finds an expression's next firing. A local time is counted in seconds, as if it were UTC. */

#include <sys/param.h>
#include <twheel.h>

#include "calendar.h"
#include "cron.h"
#include "zone.h"

#define LAST_SECOND (TWHEEL_NEVER / TWHEEL_SEC)
#define NONE INT64_MAX

static bool has_member(uint64_t set, int bit)
{
	return set >> bit & 1;
}

/* Returns the first member of @set from @bit on, or 64 if there is none. */
static int next_member(uint64_t set, int bit)
{
	return set >> bit ? bit + __builtin_ctzll(set >> bit) : 64;
}

/* Here and in the next two functions, days count from 0 in the month that starts on day @first. */
static int nearest_workday(int64_t first, int length, int day)
{
	switch (weekday_of(first + day)) {
	case SATURDAY:
		return day == 0 ? day + 2 : day - 1;
	case SUNDAY:
		return day == length - 1 ? day - 2 : day + 1;
	default:
		return day;
	}
}

static uint64_t days_in(struct cron_days days, int length)
{
	uint64_t set = days.from_start & ((1ULL << length) - 1);

	for (int back = 0; (back = next_member(days.from_end, back)) < length; back++)
		set |= 1ULL << (length - 1 - back);
	return set;
}

static uint64_t days_of_month(const struct twheel_cron *cron, int64_t first, int length)
{
	/* Multiplying by every_week repeats a set of seven weekdays six times. */
	const uint64_t week = CRON_WHOLE_WEEK, every_week = 0x810204081;
	uint64_t by_date = days_in(cron->days, length), by_weekday = 0;
	uint64_t workdays = days_in(cron->workdays, length);

	for (int day = 0; (day = next_member(workdays, day)) < length; day++)
		by_date |= 1ULL << nearest_workday(first, length, day);
	for (int nth = 0; nth < CRON_WEEKS; nth++) {
		uint64_t days = cron->weekdays[nth] * every_week >> weekday_of(first);

		if (nth != CRON_EVERY_WEEK)
			days &= week << (nth == CRON_LAST_WEEK ? length - 7 : (nth - 1) * 7);
		by_weekday |= days;
	}
	return cron->either_day_field ? by_date | by_weekday : by_date & by_weekday;
}

/* Returns the first matching day from @from on, or NONE. It searches to the end of @last's year. */
static int64_t next_day(const struct twheel_cron *cron, int64_t from, int64_t last)
{
	for (int year = MAX(year_of(from), CRON_FIRST_YEAR);
	     year <= CRON_LAST_YEAR && month_start(year, 1) <= last; year++) {
		if (!has_member(cron->years[(year - CRON_FIRST_YEAR) / 64],
				(year - CRON_FIRST_YEAR) % 64))
			continue;
		for (int month = 1; month <= 12; month++) {
			int64_t first = month_start(year, month);
			int length = month_length(year, month), day;

			if (!has_member(cron->months, month - 1) || first + length <= from)
				continue;
			day = next_member(days_of_month(cron, first, length), MAX(from - first, 0));
			if (day < length)
				return first + day;
		}
	}
	return NONE;
}

/* Returns the first matching second of the day from @from on, or -1. */
static int next_time_of_day(const struct twheel_cron *cron, int from)
{
	int hour = from / HOUR_S, minute = from / MINUTE_S % 60, second = from % MINUTE_S;

	for (; hour < 24; hour++, minute = second = 0) {
		for (; has_member(cron->hours, hour) && minute < 60; minute++, second = 0) {
			second = next_member(cron->seconds, second);
			if (has_member(cron->minutes, minute) && second < 60)
				return hour * HOUR_S + minute * MINUTE_S + second;
		}
	}
	return -1;
}

/* Returns the first matching local time in [@from, @until), or NONE. */
static int64_t next_local(const struct twheel_cron *cron, int64_t from, int64_t until)
{
	int64_t day = floor_div(from, DAY_S), local;
	int time = next_time_of_day(cron, from - day * DAY_S);
	int64_t found = next_day(cron, time < 0 ? day + 1 : day, floor_div(until, DAY_S));

	if (found == NONE)
		return NONE;
	local = found * DAY_S + (found == day ? time : next_time_of_day(cron, 0));
	return local < until ? local : NONE;
}

/*
 * Searches each period in which the zone's offset is constant. An interval fires whenever the local
 * clock shows a match. A time of day fires only when the clock first reaches or passes a match, so
 * the search starts early enough to learn the latest local time that the clock has already shown.
 */
int64_t twheel_cron_next(const struct twheel_cron *cron, int64_t after_ns)
{
	int64_t earliest = floor_div(after_ns, TWHEEL_SEC) + 1, latest_local = INT64_MIN, end;

	for (int64_t start = earliest - 2 * ZONE_MAX_OFFSET - 1; start <= LAST_SECOND;
	     start = end) {
		int offset = twheel_zone_offset(cron->zone, start, &end);

		end = MIN(end, LAST_SECOND + 1);
		if (end > earliest) {
			int64_t from = MAX(start, earliest) + offset, local;

			if (!cron->is_interval)
				from = start < earliest ? MAX(from, latest_local) : latest_local;
			local = next_local(cron, from, end + offset);
			if (local != NONE)
				return MAX(local - offset, start) * TWHEEL_SEC;
		}
		latest_local = MAX(latest_local, end + offset);
	}
	return TWHEEL_NEVER;
}
