/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_CRON_H
#define TWHEEL_CRON_H

#include <stdbool.h>
#include <stdint.h>

#define CRON_FIRST_YEAR 1970
#define CRON_LAST_YEAR 2262 /* where 64 bits of nanoseconds end */
#define CRON_YEAR_WORDS ((CRON_LAST_YEAR - CRON_FIRST_YEAR) / 64 + 1)
#define CRON_WHOLE_WEEK 0x7f

enum cron_day_rule {
	CRON_DAYS_IN_BOTH, /* of days and weekdays */
	CRON_DAYS_IN_EITHER,
	CRON_DAY, /* day_number: 15W */
	CRON_DAY_FROM_END, /* day_number days before the last: L, L-3, LW */
	CRON_NTH_WEEKDAY, /* the day_number-th of weekdays: FRI#3 */
	CRON_LAST_WEEKDAY, /* the last of weekdays: FRIL */
};

enum cron_zone_trap {
	CRON_ZONE_PLAIN,
	CRON_ZONE_SIGN_REVERSED, /* Etc/GMT+8 */
	CRON_ZONE_WINTER_ALL_YEAR, /* EST */
};

/* Never changes once parsed, so any number of threads may share one. */
struct twheel_cron {
	/* Bit 0 is each field's first value: the 1st, January, Sunday, 1970. */
	uint64_t seconds, minutes, hours, days, months, weekdays, years[CRON_YEAR_WORDS];
	enum cron_day_rule day_rule;
	int day_number;
	bool nearest_workday;
	bool follows_elapsed_time; /* through daylight-saving changes */

	/* What twheel_cron_warning() tells of. */
	bool numbered_weekdays; /* in Quartz's way */
	unsigned int idle_step : 17, idle_step_field : 3; /* too long to reach a second value */
	enum cron_zone_trap zone_trap : 2;

	struct zone *zone;
};

#endif
