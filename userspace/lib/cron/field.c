// SPDX-License-Identifier: MIT

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "field.h"

#define MAX_NUMBER 99999
#define SECOND_SUNDAY 7

static const char *const month_names[] = { "January",	"February", "March",	"April",
					   "May",	"June",	    "July",	"August",
					   "September", "October",  "November", "December" };
static const char *const weekday_names[] = { "Sunday",	 "Monday", "Tuesday", "Wednesday",
					     "Thursday", "Friday", "Saturday" };

const struct field twheel_cron_fields[FIELDS] = {
	[SECOND] = { "second", "minute", 0, 59, 59, NULL },
	[MINUTE] = { "minute", "hour", 0, 59, 59, NULL },
	[HOUR] = { "hour", "day", 0, 23, 23, NULL },
	[DAY] = { "day-of-month", "month", 1, 31, 31, NULL },
	[MONTH] = { "month", "year", 1, 12, 12, month_names },
	[WEEKDAY] = { "day-of-week", "week", 1, 7, 7, weekday_names },
	[YEAR] = { "year", NULL, CRON_FIRST_YEAR, CRON_LAST_YEAR, MAX_NUMBER, NULL },
};

/* Classic cron's and Spring's, which also take SECOND_SUNDAY. */
static const struct field weekday_from_0 = { "day-of-week", "week", 0, 6, 0, weekday_names };

struct parser {
	struct twheel_cron *cron;
	const struct word *words;
	enum dialect dialect;
	struct why why;
	int index; /* of the field being read */
	const struct field *field;
	const char *at;
};

__attribute__((format(printf, 2, 3))) static bool fail(struct parser *p, const char *format, ...)
{
	char cause[192];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	twheel_text_blame(p->why, p->field->name, p->words[p->index], cause);
	return false;
}

static bool skip(struct parser *p, char expected)
{
	if (upper(*p->at) != expected)
		return false;
	p->at++;
	return true;
}

static bool at_end(const struct parser *p)
{
	return p->at == p->words[p->index].text + p->words[p->index].length;
}

static bool is_spring_weekday(const struct parser *p)
{
	return p->dialect == SPRING && p->index == WEEKDAY;
}

static bool take_number(struct parser *p, int min, int max, int *value)
{
	const char *start = p->at;

	for (*value = 0; is_digit(*p->at); p->at++)
		*value = MIN(*value * 10 + (*p->at - '0'), MAX_NUMBER + 1);
	return p->at != start && *value >= min && *value <= max;
}

/* How much of @text is @name, in full or cut short, or 0. */
static size_t name_length(const char *text, const char *name)
{
	static const char *const longer[] = { "Sept", "Tues", "Thurs", "Thur" };

	if (!starts_alike(text, name, 3))
		return 0;
	if (starts_alike(text, name, strlen(name)))
		return strlen(name);
	for (size_t i = 0; i < sizeof(longer) / sizeof(*longer); i++) {
		if (starts_alike(text, longer[i], strlen(longer[i])))
			return strlen(longer[i]);
	}
	return 3;
}

bool twheel_cron_names_weekday(const char *text)
{
	size_t length = 0;

	for (int i = 0; i < 7 && !length; i++)
		length = name_length(text, weekday_names[i]);
	length += upper(text[length]) == 'L';
	return length && !is_letter(text[length]);
}

static bool take_value(struct parser *p, int *value)
{
	const struct field *field = p->field;
	int max = field == &weekday_from_0 ? SECOND_SUNDAY : field->max;
	bool quartz_weekday = p->dialect == QUARTZ && p->index == WEEKDAY;

	for (int i = 0; field->names && i <= field->max - field->min; i++) {
		size_t length = name_length(p->at, field->names[i]);

		if (length) {
			*value = is_spring_weekday(p) && !i ? SECOND_SUNDAY : field->min + i;
			p->at += length;
			return true;
		}
	}
	p->cron->numbered_weekdays |= quartz_weekday;
	if (take_number(p, field->min, max, value))
		return true;
	if (*p->at == '?')
		return fail(p,
			    "'?' stands alone, in a day field of a six- or seven-field expression");
	return fail(p, "values are %d to %d%s%s", field->min, max,
		    p->index == MONTH ? ", or JAN to DEC" :
		    field->names      ? ", or SUN to SAT" :
					"",
		    quartz_weekday ? "; with '?', as in Quartz, 1 is Sunday" : "");
}

/* A star, a value or a range. Spring's week runs from Monday to Sunday. */
static bool take_bounds(struct parser *p, int *first, int *last)
{
	*first = p->field->min + is_spring_weekday(p);
	*last = p->field->max + is_spring_weekday(p);
	if (skip(p, '*') || (*p->at == '/' && p->dialect == QUARTZ)) {
		p->cron->numbered_weekdays |= p->dialect == QUARTZ && p->index == WEEKDAY;
		return true;
	}
	if (!take_value(p, first))
		return false;
	*last = *p->at == '/' ? MAX(*first, *last) : *first;
	if (!skip(p, '-'))
		return true;
	if (is_spring_weekday(p) && *first == SECOND_SUNDAY)
		*first = 0;
	return take_value(p, last);
}

static bool take_range(struct parser *p, uint64_t *set)
{
	const struct field *field = p->field;
	int max_step = p->dialect == QUARTZ ? field->max_step : MAX_NUMBER;
	int first, last, size = field->max - field->min + 1, step = 1;

	if (!take_bounds(p, &first, &last))
		return false;
	if (skip(p, '/') && !take_number(p, 1, max_step, &step))
		return fail(p, "a step is 1 to %d", max_step);
	if (last < first && p->index == YEAR)
		return fail(p, "the range runs backward");
	if (last < first)
		last += size;
	/* Every 60 minutes does mean once an hour, but every 31 days is not once a month. */
	if (step > MAX(last - first, 1) && (step != size || p->index == DAY) && field->period) {
		p->cron->idle_step = step;
		p->cron->idle_step_field = p->index;
	}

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
	} while (skip(p, ','));
	return at_end(p) || fail(p, "only values, ranges and steps, with commas between, fit here");
}

static struct parser *enter(struct parser *p, int index)
{
	p->index = index;
	p->field = index == WEEKDAY && p->dialect != QUARTZ ? &weekday_from_0 :
							      &twheel_cron_fields[index];
	p->at = p->words[index].text;
	return p;
}

static bool contains(const struct parser *p, const char *characters)
{
	return strcspn(p->at, characters) < p->words[p->index].length;
}

static bool take_day(struct parser *p, struct twheel_cron *cron)
{
	if (!contains(p, "LlWw"))
		return take_list(p, &cron->days);
	if (skip(p, 'L')) {
		cron->day_rule = CRON_DAY_FROM_END;
		if (skip(p, '-') && !take_number(p, 0, 30, &cron->day_number))
			return fail(p, "the number after L- is 0 to 30");
	} else {
		cron->day_rule = CRON_DAY;
		if (!take_value(p, &cron->day_number))
			return false;
	}
	cron->nearest_workday = skip(p, 'W');
	return at_end(p) || fail(p, "L and W take no list or range: write L, L-3, LW or 15W");
}

static bool take_weekday(struct parser *p, struct twheel_cron *cron)
{
	int weekday = p->field->max;

	if (!contains(p, "Ll#"))
		return take_list(p, &cron->weekdays);
	if (p->dialect != QUARTZ || !skip(p, 'L')) { /* alone, it means Saturday */
		if (!take_value(p, &weekday))
			return false;
		cron->day_rule = skip(p, 'L') ? CRON_LAST_WEEKDAY : CRON_NTH_WEEKDAY;
		if (cron->day_rule == CRON_NTH_WEEKDAY && skip(p, '#') &&
		    !take_number(p, 1, 5, &cron->day_number))
			return fail(p, "the number after # is 1 to 5");
	}
	cron->weekdays = 1U << (weekday - p->field->min) % 7;
	return at_end(p) || fail(p, "L and # take no list or range: write FRIL or FRI#3");
}

static bool take_quartz_days(struct parser *p, struct twheel_cron *cron)
{
	bool no_day = is_unspecified(p->words[DAY]), no_weekday = is_unspecified(p->words[WEEKDAY]);

	cron->days = no_day ? UINT64_MAX : 0;
	cron->weekdays = no_weekday ? CRON_WHOLE_WEEK : 0;
	if ((!no_day && !take_day(enter(p, DAY), cron)) ||
	    (!no_weekday && !take_weekday(enter(p, WEEKDAY), cron)))
		return false;
	if (no_day != no_weekday)
		return true;
	return fail(enter(p, WEEKDAY), "exactly one of day-of-month and day-of-week must be '?'%s",
		    no_day ? "" : ", since seven fields are Quartz's, in which 1 is Sunday");
}

static bool is_starred(const struct parser *p, int field)
{
	return p->words[field].text[0] == '*';
}

static bool take_spring_days(struct parser *p, struct twheel_cron *cron)
{
	const uint64_t whole_month = 0x7fffffff;

	if (!take_day(enter(p, DAY), cron) || !take_weekday(enter(p, WEEKDAY), cron))
		return false;
	return (is_starred(p, DAY) && cron->days == whole_month) ||
	       (is_starred(p, WEEKDAY) && cron->weekdays == CRON_WHOLE_WEEK) ||
	       fail(p,
		    "day-of-month is restricted too, and dialects differ on whether both must match or either: make one of them '*'");
}

static bool take_classic_days(struct parser *p, struct twheel_cron *cron)
{
	if (contains(enter(p, DAY), "?") || contains(enter(p, WEEKDAY), "?"))
		return fail(p, "five fields take no '?': write '*', or put the second first");
	if (contains(enter(p, DAY), "LlWw") || contains(enter(p, WEEKDAY), "Ll#"))
		return fail(p, "L, W and # need six fields: put '0 ' before the expression");
	if (!is_starred(p, DAY) && !is_starred(p, WEEKDAY))
		cron->day_rule = CRON_DAYS_IN_EITHER;
	return take_list(enter(p, DAY), &cron->days) &&
	       take_list(enter(p, WEEKDAY), &cron->weekdays);
}

static bool take_days(struct parser *p, struct twheel_cron *cron)
{
	if (p->dialect == CLASSIC)
		return take_classic_days(p, cron);
	return p->dialect == SPRING ? take_spring_days(p, cron) : take_quartz_days(p, cron);
}

bool twheel_cron_read_fields(struct twheel_cron *cron, const struct word words[FIELDS],
			     enum dialect dialect, struct why why)
{
	struct parser parser = { cron, words, dialect, .why = why }, *p = &parser;

	cron->follows_elapsed_time = is_starred(p, MINUTE) || is_starred(p, HOUR);
	return take_list(enter(p, SECOND), &cron->seconds) &&
	       take_list(enter(p, MINUTE), &cron->minutes) &&
	       take_list(enter(p, HOUR), &cron->hours) &&
	       take_list(enter(p, MONTH), &cron->months) && take_days(p, cron) &&
	       take_list(enter(p, YEAR), cron->years);
}
