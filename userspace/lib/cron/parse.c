// SPDX-License-Identifier: MIT
/* Parses cron expressions, classic and Quartz. Nothing here depends on the locale. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <twheel.h>

#include "cron.h"
#include "zone.h"

#define SPACES " \t\r\n\v\f"
#define MAX_QUOTED 40
#define MAX_NUMBER 99999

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

struct field {
	const char *name;
	int min, max;
	int max_step; /* in Quartz; classic cron takes any */
	const char *const *names;
};

static const char *const month_names[] = { "JANUARY",	"FEBRUARY", "MARCH",	"APRIL",
					   "MAY",	"JUNE",	    "JULY",	"AUGUST",
					   "SEPTEMBER", "OCTOBER",  "NOVEMBER", "DECEMBER" };
static const char *const weekday_names[] = { "SUNDAY",	 "MONDAY", "TUESDAY", "WEDNESDAY",
					     "THURSDAY", "FRIDAY", "SATURDAY" };

static const struct field fields[FIELDS] = {
	[SECOND] = { "second", 0, 59, 59, NULL },
	[MINUTE] = { "minute", 0, 59, 59, NULL },
	[HOUR] = { "hour", 0, 23, 23, NULL },
	[DAY] = { "day-of-month", 1, 31, 31, NULL },
	[MONTH] = { "month", 1, 12, 12, month_names },
	[WEEKDAY] = { "day-of-week", 1, 7, 7, weekday_names },
	[YEAR] = { "year", CRON_FIRST_YEAR, CRON_LAST_YEAR, MAX_NUMBER, NULL },
};

/* It also takes 7, for Sunday. */
static const struct field classic_weekday = { "day-of-week", 0, 6, 0, weekday_names };

static const char *const nicknames[][2] = {
	{ "@YEARLY", "0 0 1 1 *" }, { "@ANNUALLY", "0 0 1 1 *" }, { "@MONTHLY", "0 0 1 * *" },
	{ "@WEEKLY", "0 0 * * 0" }, { "@DAILY", "0 0 * * *" },	  { "@MIDNIGHT", "0 0 * * *" },
	{ "@HOURLY", "0 * * * *" },
};

struct word {
	const char *text;
	size_t length;
};

struct parser {
	struct word words[FIELDS];
	bool classic;
	const struct field *field; /* the one being read */
	const char *subject; /* what an error is about... */
	struct word word; /* ...and its text */
	const char *at;
	char *why;
	size_t why_size;
};

__attribute__((format(printf, 2, 3))) static bool fail(struct parser *p, const char *format, ...)
{
	char cause[128];
	va_list arguments;

	if (!p->why || !p->why_size)
		return false;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	snprintf(p->why, p->why_size, "bad %s '%.*s%s': %s", p->subject,
		 (int)MIN(p->word.length, MAX_QUOTED), p->word.text,
		 p->word.length > MAX_QUOTED ? "..." : "", cause);
	/* Callers put the message in logs and in line-based protocols. */
	for (char *c = p->why; *c; c++) {
		if ((unsigned char)*c < ' ')
			*c = ' ';
	}
	return false;
}

static char upper(char c)
{
	return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

static bool skip_prefix(struct parser *p, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (upper(p->at[i]) != text[i])
			return false;
	}
	p->at += length;
	return true;
}

static bool skip(struct parser *p, const char *text)
{
	return skip_prefix(p, text, strlen(text));
}

static bool at_end(const struct parser *p)
{
	return p->at == p->word.text + p->word.length;
}

static bool take_number(struct parser *p, int min, int max, int *value)
{
	const char *start = p->at;

	for (*value = 0; *p->at >= '0' && *p->at <= '9'; p->at++)
		*value = MIN(*value * 10 + (*p->at - '0'), MAX_NUMBER + 1);
	return p->at != start && *value >= min && *value <= max;
}

static bool take_value(struct parser *p, int *value)
{
	const struct field *field = p->field;
	int max = field == &classic_weekday ? 7 : field->max, last = field->max - field->min;

	for (int i = 0; field->names && i <= last; i++) {
		*value = field->min + i;
		if (skip(p, field->names[i]) || skip_prefix(p, field->names[i], 3))
			return true;
	}
	if (take_number(p, field->min, max, value))
		return true;
	if (*p->at == '?')
		return fail(p,
			    "'?' stands alone, in a day field of a six- or seven-field expression");
	if (field->names)
		return fail(p, "values are %d to %d, or %.3s to %.3s", field->min, max,
			    field->names[0], field->names[last]);
	return fail(p, "values are %d to %d", field->min, max);
}

/* A star, a value or a range, with or without a step. */
static bool take_range(struct parser *p, uint64_t *set)
{
	const struct field *field = p->field;
	int max_step = p->classic ? MAX_NUMBER : field->max_step;
	int first = field->min, last = field->max, size = last - first + 1, step = 1;

	if (!skip(p, "*") && (*p->at != '/' || p->classic)) {
		if (!take_value(p, &first))
			return false;
		last = *p->at == '/' ? MAX(first, last) : first;
		if (skip(p, "-") && !take_value(p, &last))
			return false;
	}
	if (skip(p, "/") && !take_number(p, 1, max_step, &step))
		return fail(p, "a step is 1 to %d", max_step);
	if (last < first && field == &fields[YEAR])
		return fail(p, "the range runs backward");
	if (last < first)
		last += size;

	for (int value = first; value <= last; value += step) {
		int bit = (value - field->min) % size;

		set[bit / 64] |= 1ULL << bit % 64;
	}
	return true;
}

static bool take_list(struct parser *p, uint64_t *set)
{
	do {
		if (!take_range(p, set))
			return false;
	} while (skip(p, ","));
	return at_end(p) || fail(p, "only values, ranges and steps, with commas between, fit here");
}

static struct parser *enter(struct parser *p, int field)
{
	p->field = p->classic && field == WEEKDAY ? &classic_weekday : &fields[field];
	p->subject = p->field->name;
	p->word = p->words[field];
	p->at = p->word.text;
	return p;
}

static bool contains(const struct parser *p, const char *characters)
{
	return strcspn(p->word.text, characters) < p->word.length;
}

static bool take_quartz_day(struct parser *p, struct twheel_cron *cron)
{
	if (!contains(p, "LlWw"))
		return take_list(p, &cron->days);
	if (skip(p, "L")) {
		cron->day_rule = CRON_DAY_FROM_END;
		if (skip(p, "-") && !take_number(p, 0, 30, &cron->day_number))
			return fail(p, "the number after L- is 0 to 30");
	} else {
		cron->day_rule = CRON_DAY;
		if (!take_value(p, &cron->day_number))
			return false;
	}
	cron->nearest_workday = skip(p, "W");
	return at_end(p) || fail(p, "L and W take no list or range: write L, L-3, LW or 15W");
}

static bool take_quartz_weekday(struct parser *p, struct twheel_cron *cron)
{
	int weekday = p->field->max;

	if (!contains(p, "Ll#"))
		return take_list(p, &cron->weekdays);
	if (!skip(p, "L")) { /* alone, it means Saturday */
		if (!take_value(p, &weekday))
			return false;
		cron->day_rule = skip(p, "L") ? CRON_LAST_WEEKDAY : CRON_NTH_WEEKDAY;
		if (cron->day_rule == CRON_NTH_WEEKDAY && skip(p, "#") &&
		    !take_number(p, 1, 5, &cron->day_number))
			return fail(p, "the number after # is 1 to 5");
	}
	cron->weekdays = 1U << (weekday - 1);
	return at_end(p) || fail(p, "L and # take no list or range: write 6L or FRI#3");
}

static bool is_unspecified(struct word word)
{
	return word.length == 1 && word.text[0] == '?';
}

static bool take_quartz_days(struct parser *p, struct twheel_cron *cron)
{
	bool no_day = is_unspecified(p->words[DAY]), no_weekday = is_unspecified(p->words[WEEKDAY]);

	cron->days = no_day ? UINT64_MAX : 0;
	cron->weekdays = no_weekday ? 0x7f : 0;
	if ((!no_day && !take_quartz_day(enter(p, DAY), cron)) ||
	    (!no_weekday && !take_quartz_weekday(enter(p, WEEKDAY), cron)))
		return false;
	return no_day != no_weekday ||
	       fail(enter(p, WEEKDAY), "exactly one of day-of-month and day-of-week must be '?'");
}

static bool is_starred(const struct parser *p, int field)
{
	return p->words[field].text[0] == '*';
}

static bool take_classic_days(struct parser *p, struct twheel_cron *cron)
{
	if (!is_starred(p, DAY) && !is_starred(p, WEEKDAY))
		cron->day_rule = CRON_DAYS_IN_EITHER;
	return take_list(enter(p, DAY), &cron->days) &&
	       take_list(enter(p, WEEKDAY), &cron->weekdays);
}

static size_t split(const char *text, struct word *words)
{
	size_t count = 0;

	for (text += strspn(text, SPACES); *text; text += strspn(text, SPACES), count++) {
		struct word word = { text, strcspn(text, SPACES) };

		if (count < FIELDS)
			words[count] = word;
		text += word.length;
	}
	return count;
}

static const char *expand_nickname(struct parser *p)
{
	for (size_t i = 0; i < sizeof(nicknames) / sizeof(*nicknames); i++) {
		p->at = p->word.text + strspn(p->word.text, SPACES);
		if (skip(p, nicknames[i][0]) && !p->at[strspn(p->at, SPACES)])
			return nicknames[i][1];
	}
	return p->word.text;
}

static bool take_expression(struct parser *p, struct twheel_cron *cron, const char *expression)
{
	size_t count;

	p->subject = "expression";
	p->word = (struct word){ expression, strlen(expression) };
	p->words[YEAR] = (struct word){ "*", 1 };
	count = split(expand_nickname(p), p->words);
	if (count < 5 || count > FIELDS)
		return fail(p, "classic cron has 5 fields and Quartz 6 or 7, not %zu", count);
	p->classic = count == 5;
	if (p->classic) {
		memmove(&p->words[MINUTE], p->words, count * sizeof(*p->words));
		p->words[SECOND] = (struct word){ "0", 1 };
	}

	cron->follows_elapsed_time = is_starred(p, MINUTE) || is_starred(p, HOUR);
	return take_list(enter(p, SECOND), &cron->seconds) &&
	       take_list(enter(p, MINUTE), &cron->minutes) &&
	       take_list(enter(p, HOUR), &cron->hours) &&
	       take_list(enter(p, MONTH), &cron->months) &&
	       (p->classic ? take_classic_days(p, cron) : take_quartz_days(p, cron)) &&
	       take_list(enter(p, YEAR), cron->years);
}

static int take_zone(struct parser *p, struct twheel_cron *cron, const char *name)
{
	int error;

	/* UTC works where there is no database. */
	if (!name || !strcmp(name, "UTC"))
		return 0;
	error = twheel_zone_load(&cron->zone, name);
	p->subject = "zone";
	p->word = (struct word){ name, strlen(name) };
	if (error == -ENOENT)
		fail(p, "not in this system's tz database, whose names are like Europe/Berlin");
	else if (error == -EINVAL)
		fail(p, "its file is not valid TZif");
	else if (error == -EOPNOTSUPP)
		fail(p, "it counts leap seconds, and the system's clock does not");
	else
		return error;
	return -EINVAL;
}

int twheel_cron_parse(struct twheel_cron **result, const char *expression, const char *zone,
		      char *why, size_t why_size)
{
	struct parser parser = { .why = why, .why_size = why_size };
	struct twheel_cron *cron = calloc(1, sizeof(*cron));
	int error = -EINVAL;

	*result = NULL;
	if (why && why_size)
		why[0] = '\0';
	if (!cron)
		return -ENOMEM;
	if (take_expression(&parser, cron, expression ? expression : ""))
		error = take_zone(&parser, cron, zone);
	if (error)
		twheel_cron_free(cron);
	else
		*result = cron;
	return error;
}

void twheel_cron_free(struct twheel_cron *cron)
{
	if (cron)
		twheel_zone_release(cron->zone);
	free(cron);
}
