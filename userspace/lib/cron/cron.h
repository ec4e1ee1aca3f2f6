/* SPDX-License-Identifier: MIT */
/* A parsed cron expression, which holds the values of each field as a set of bits. */
#ifndef TWHEEL_CRON_H
#define TWHEEL_CRON_H

#include <stdbool.h>
#include <stdint.h>

#define CRON_FIRST_YEAR 1970
#define CRON_LAST_YEAR 2262 /* where 64 bits of nanoseconds end */
#define CRON_YEAR_WORDS ((CRON_LAST_YEAR - CRON_FIRST_YEAR) / 64 + 1)
#define CRON_WHOLE_WEEK 0x7f

/* An index into weekdays[] says in which week of the month a day fires. FRI#3 has index 3. */
enum {
	CRON_EVERY_WEEK = 0,
	CRON_LAST_WEEK = 6, /* FRIL */
	CRON_WEEKS
};

struct cron_days {
	uint32_t from_start; /* bit 0 is the 1st */
	uint32_t from_end; /* bit 0 is L, and bit 3 is L-3 */
};

/* An expression never changes once it is parsed, so any number of threads may share it. */
struct twheel_cron {
	/* Bit 0 is each field's first value, such as January or 1970. */
	uint64_t seconds, minutes, hours, months, years[CRON_YEAR_WORDS];
	struct cron_days days;
	struct cron_days workdays; /* for 15W and LW, which move to the nearest Monday to Friday */
	uint8_t weekdays[CRON_WEEKS]; /* bit 0 is Sunday */
	bool either_day_field; /* A day need only match day-of-month or day-of-week, not both. */
	bool is_interval; /* It is not a time of day. twheel_cron_next() explains the difference. */

	/* twheel_cron_warning() reports these. */
	bool has_unused_step; /* 50/20 */
	bool has_reversed_sign; /* Etc/GMT+8 */

	struct zone *zone; /* NULL if none was given, which means UTC */
};

/*
 * Gives @cron the zone that a person means by @typed, unless that is NULL. A second zone must agree
 * with the first. Returns 0 or a negative errno, and with -EINVAL, @why says what is wrong.
 */
int twheel_cron_set_zone(struct twheel_cron *cron, const char *typed, char *why);

#endif
