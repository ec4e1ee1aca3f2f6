/* SPDX-License-Identifier: MIT */
/*
 * Reads zones from the tz database. The C library will not do, because it has only one zone for the
 * whole process, and cannot say when that zone's offset next changes.
 *
 * Times here are seconds since 1970, and offsets are seconds east of UTC.
 */
#ifndef TWHEEL_ZONE_H
#define TWHEEL_ZONE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No offset is further from UTC. */
#define ZONE_MAX_OFFSET (26 * 3600)

/* The date on which daylight saving starts or ends. Its time may be negative, or over 24 hours. */
struct zone_date {
	enum {
		ZONE_DAY_FROM_0,
		ZONE_DAY_WITHOUT_LEAP,
		ZONE_WEEKDAY_OF_MONTH
	} kind;
	int day, week, month;
	int time;
};

/* A parsed POSIX TZ string, such as "CET-1CEST,M3.5.0,M10.5.0/3". */
struct zone_rule {
	int standard, daylight;
	bool has_daylight;
	struct zone_date start, end;
};

struct zone_change {
	int64_t time;
	int offset;
};

/* A zone must be allocated zeroed, because share.c compares its bytes from count on. */
struct zone {
	struct zone *next, *previous; /* first, for insque() */
	size_t users;
	size_t count;
	int first_offset;
	struct zone_rule rule; /* from the last change on */
	struct zone_change changes[];
};

bool twheel_zone_rule_parse(struct zone_rule *rule, const char *text);

/* Fails with -EINVAL if @data is not TZif, and -EOPNOTSUPP if it counts leap seconds. */
int twheel_zone_parse(struct zone **zone, const uint8_t *data, size_t size);

/* Also fails with -ENOENT if the database has no zone of that name. */
int twheel_zone_load(struct zone **zone, const char *name);

/* Makes the zone that always has @offset. */
int twheel_zone_fixed(struct zone **zone, int offset);

const char *twheel_zone_directory(void);

/* Takes ownership of @new_zone, and returns the shared copy of its rules. */
struct zone *twheel_zone_share(struct zone *new_zone);

/* Accepts NULL. */
void twheel_zone_release(struct zone *zone);

/* These return the offset at @time, which holds at least up to *@until. A NULL zone is UTC. */
int twheel_zone_offset(const struct zone *zone, int64_t time, int64_t *until);
int twheel_zone_rule_offset(const struct zone_rule *rule, int64_t time, int64_t *until);

#endif
