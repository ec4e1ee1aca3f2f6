/* SPDX-License-Identifier: MIT */
/* Reads the fields of a cron expression, once its words and its dialect are known. */
#ifndef TWHEEL_CRON_FIELD_H
#define TWHEEL_CRON_FIELD_H

#include "cron.h"
#include "text.h"

#define NO_CRONTAB_EXTRAS "with no user, command or comment"

enum {
	SECOND,
	MINUTE,
	HOUR,
	DAY,
	MONTH,
	WEEKDAY,
	YEAR,
	FIELDS
};

enum dialect {
	CLASSIC, /* five fields */
	SPRING, /* six */
	SPRING_OR_QUARTZ, /* six with a '?' */
	QUARTZ /* seven */
};

struct field {
	const char *name;
	const char *period; /* the larger unit in which a step starts over */
	int min, max;
	const char *values; /* as a message describes them */
	const char *const *names;
};

/* These are the fields of Quartz. The other dialects differ only in the day of the week. */
extern const struct field twheel_cron_fields[FIELDS];

static inline int field_size(const struct field *field)
{
	return field->max - field->min + 1;
}

bool twheel_cron_read_fields(struct twheel_cron *cron, const char *const words[FIELDS],
			     enum dialect dialect, char *why);

#endif
