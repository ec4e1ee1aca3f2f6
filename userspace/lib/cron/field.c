// SPDX-License-Identifier: MIT

#include <stdio.h>

#include "field.h"

#define SECOND_SUNDAY 7

static const char *const month_names[] = { "January",	"February", "March",	"April",
					   "May",	"June",	    "July",	"August",
					   "September", "October",  "November", "December" };
static const char *const weekday_names[] = { "Sunday",	 "Monday", "Tuesday", "Wednesday",
					     "Thursday", "Friday", "Saturday" };

const struct field twheel_cron_fields[FIELDS] = {
	[SECOND] = { "second", "minute", 0, 59, "0 to 59", NULL },
	[MINUTE] = { "minute", "hour", 0, 59, "0 to 59", NULL },
	[HOUR] = { "hour", "day", 0, 23, "0 to 23", NULL },
	[DAY] = { "day-of-month", "month", 1, 31, "1 to 31", NULL },
	[MONTH] = { "month", "year", 1, 12, "1 to 12, or JAN to DEC", month_names },
	[WEEKDAY] = { "day-of-week", "week", 1, 7, "1 to 7, or SUN to SAT", weekday_names },
	[YEAR] = { "year", NULL, CRON_FIRST_YEAR, CRON_LAST_YEAR, "1970 to 2262", NULL },
};

/* Classic cron and Spring count days from 0, and also accept SECOND_SUNDAY for Sunday. */
static const struct field weekday_from_0 = {
	"day-of-week", "week", 0, 6, "0 to 7, or SUN to SAT", weekday_names,
};

/* A missing or extra field shifts the others, so messages say which layout was assumed. */
static const char *const layouts[] = {
	[CLASSIC] = "5 fields are MINUTE HOUR DAY MONTH WEEKDAY",
	[SPRING] = "6 fields are SECOND MINUTE HOUR DAY MONTH WEEKDAY",
	[SPRING_OR_QUARTZ] = "6 fields are SECOND MINUTE HOUR DAY MONTH WEEKDAY",
	[QUARTZ] = "7 fields are SECOND MINUTE HOUR DAY MONTH WEEKDAY YEAR",
};

struct parser {
	struct twheel_cron *cron;
	const char *const *words;
	enum dialect dialect;
	char *why;
	int index; /* of the field being read */
	const struct field *field;
	const char *at;
};

/* Refuses the field that is being read. It takes a format, and returns false. */
#define fail(p, ...) \
	twheel_text_refuse((p)->why, (p)->field->name, (p)->words[(p)->index], __VA_ARGS__)

static bool is_question_mark(const struct parser *p, int index)
{
	return !strcmp(p->words[index], "?");
}

static bool reads_as_quartz(const struct parser *p)
{
	return p->dialect == QUARTZ || p->dialect == SPRING_OR_QUARTZ;
}

static bool is_spring_weekday(const struct parser *p)
{
	return p->dialect == SPRING && p->index == WEEKDAY;
}

/* Returns the length of @name or its abbreviation at the start of @text, or else 0. */
static size_t name_length(const char *text, const char *name)
{
	static const char *const long_abbreviations[] = { "Sept", "Tues", "Thurs", "Thur" };

	if (!same_prefix(text, name, 3))
		return 0;
	if (same_prefix(text, name, strlen(name)))
		return strlen(name);
	for (size_t i = 0; i < sizeof(long_abbreviations) / sizeof(*long_abbreviations); i++) {
		if (same_prefix(text, long_abbreviations[i], strlen(long_abbreviations[i])))
			return strlen(long_abbreviations[i]);
	}
	return 3;
}

static bool fail_with_syntax(struct parser *p)
{
	/* Where Spring and Quartz could both be meant, a day's number would be refused next. */
	bool names_only = p->dialect == SPRING_OR_QUARTZ && p->index == WEEKDAY;

	return fail(p, "values are %s, in lists, ranges and steps; %s, " NO_CRONTAB_EXTRAS,
		    names_only ? "SUN to SAT" : p->field->values, layouts[p->dialect]);
}

static bool take_value(struct parser *p, int *value)
{
	const struct field *field = p->field;
	int max = field == &weekday_from_0 ? SECOND_SUNDAY : field->max;

	for (int i = 0; field->names && i <= field->max - field->min; i++) {
		size_t length = name_length(p->at, field->names[i]);

		if (length) {
			*value = is_spring_weekday(p) && !i ? SECOND_SUNDAY : field->min + i;
			p->at += length;
			return true;
		}
	}
	return take_number(&p->at, field->min, max, value) || fail_with_syntax(p);
}

/* Reads a star, a value or a range. Spring's week runs from Monday (1) to Sunday (7). */
static bool take_bounds(struct parser *p, int *first, int *last)
{
	*first = p->field->min + is_spring_weekday(p);
	*last = p->field->max + is_spring_weekday(p);
	if (skip_one_of(&p->at, "*") || (*p->at == '/' && reads_as_quartz(p)))
		return true;
	if (!take_value(p, first))
		return false;
	*last = *p->at == '/' ? MAX(*first, *last) : *first;
	if (!skip_one_of(&p->at, "-"))
		return true;
	if (is_spring_weekday(p) && *first == SECOND_SUNDAY)
		*first = 0;
	return take_value(p, last);
}

static bool take_step(struct parser *p, int *step)
{
	const struct field *field = p->field;
	/* A step of 60 minutes means once an hour, but Quartz allows only up to 59. */
	int max = reads_as_quartz(p) ? field->max : field_size(field);

	if (p->index == YEAR)
		return take_number(&p->at, 1, MAX_NUMBER, step) ||
		       fail(p, "a step is 1 to %d", MAX_NUMBER);
	return take_number(&p->at, 1, max, step) ||
	       fail(p,
		    "a step is 1 to %d, since it starts over each %s: write %s for once each %s; another period needs several expressions",
		    max, field->period,
		    p->index == WEEKDAY ? "SUN" :
		    field->min		? "1" :
					  "0",
		    field->period);
}

static bool take_range(struct parser *p, uint64_t *set)
{
	int first, last, size = field_size(p->field), step = 1;

	if (!take_bounds(p, &first, &last) || (skip_one_of(&p->at, "/") && !take_step(p, &step)))
		return false;
	if (last < first && p->index == YEAR)
		return fail(p, "the range runs backward");
	if (last < first)
		last += size;
	/* Every 60 minutes does mean once an hour, but every 31 days is not once a month. */
	if (step > MAX(last - first, 1) && (step != size || p->index == DAY) && p->index != YEAR)
		p->cron->has_unused_step = true;

	for (int value = first; value <= last; value += step) {
		int bit = (value - p->field->min) % size;

		set[bit / 64] |= 1ULL << bit % 64;
	}
	return true;
}

/* Checks whether the next item of the list has one of @characters, in any case. */
static bool item_has(const struct parser *p, const char *characters)
{
	for (const char *at = p->at; *at && *at != ','; at++) {
		if (strchr(characters, upper(*at)))
			return true;
	}
	return false;
}

/* Reads an item of day-of-month: a range, or L, L-3, 15W, LW or L-3W. */
static bool take_day(struct parser *p, uint64_t *set)
{
	struct cron_days *days = item_has(p, "W") ? &p->cron->workdays : &p->cron->days;
	int number = 0;

	if (!item_has(p, "LW"))
		return take_range(p, set);
	if (skip_one_of(&p->at, "Ll")) {
		if (skip_one_of(&p->at, "-") && !take_number(&p->at, 0, 30, &number))
			return fail(p, "the number after L- is 0 to 30");
		days->from_end |= 1U << number;
	} else {
		if (!take_value(p, &number))
			return false;
		days->from_start |= 1U << (number - 1);
	}
	skip_one_of(&p->at, "Ww");
	return !*p->at || *p->at == ',' ||
	       fail(p, "L and W take no range or step: write L, L-3, LW or 15W");
}

/* Reads an item of day-of-week: a range, or FRIL or FRI#3. */
static bool take_weekday(struct parser *p, uint64_t *set)
{
	int weekday = p->field->max, nth = CRON_EVERY_WEEK;

	if (!item_has(p, "L#"))
		return take_range(p, set);
	if (reads_as_quartz(p) && same_text(p->words[WEEKDAY], "L"))
		p->at++; /* To Quartz, L alone is Saturday. */
	else if (!take_value(p, &weekday))
		return false;
	else if (skip_one_of(&p->at, "Ll"))
		nth = CRON_LAST_WEEK;
	else if (skip_one_of(&p->at, "#") && !take_number(&p->at, 1, 5, &nth))
		return fail(p, "the number after # is 1 to 5");
	p->cron->weekdays[nth] |= 1U << (weekday - p->field->min) % 7;
	return !*p->at || *p->at == ',' ||
	       fail(p, "L and # take no range or step: write FRIL or FRI#3");
}

static bool take_field(struct parser *p, int index, uint64_t *set)
{
	bool (*take_item)(struct parser *, uint64_t *) = index == DAY	  ? take_day :
							 index == WEEKDAY ? take_weekday :
									    take_range;

	p->index = index;
	p->field = index == WEEKDAY && !reads_as_quartz(p) ? &weekday_from_0 :
							     &twheel_cron_fields[index];
	p->at = p->words[index];
	if (is_question_mark(p, index) && p->dialect == CLASSIC)
		return fail(p, "five fields take no '?': write '*'");
	if (is_question_mark(p, index) && (index == DAY || index == WEEKDAY)) {
		*set = (1ULL << field_size(p->field)) - 1;
		return true;
	}
	do {
		if (!take_item(p, set))
			return false;
	} while (skip_one_of(&p->at, ","));
	return !*p->at || fail_with_syntax(p);
}

struct weekday_text {
	char text[44];
};

/* Writes the days as a field, such as "Sunday-Tuesday,Friday#2". A long list is cut short. */
static struct weekday_text name_weekdays(const uint8_t weekdays[CRON_WEEKS])
{
	static const char *const suffixes[CRON_WEEKS] = { "", "#1", "#2", "#3", "#4", "#5", "L" };
	char list[CRON_WEEKS * 7 * sizeof(",Wednesday#1")] = "", *end = list;
	struct weekday_text result;

	for (int nth = 0; nth < CRON_WEEKS; nth++) {
		for (int day = 0; day < 7; day++) {
			int run = __builtin_ctz(~(weekdays[nth] >> day));

			if (run)
				end += sprintf(end, ",%s%s", weekday_names[day], suffixes[nth]);
			if (run > 2 && nth == CRON_EVERY_WEEK) {
				day += run - 1;
				end += sprintf(end, "-%s", weekday_names[day]);
			}
		}
	}
	if (snprintf(result.text, sizeof(result.text), "%s", list + 1) >= (int)sizeof(result.text))
		memset(result.text + sizeof(result.text) - sizeof("..."), '.', strlen("..."));
	return result;
}

/* Spring and Quartz both take six fields with a '?', but they number the days differently. */
static bool check_spring_agrees(struct parser *p)
{
	struct twheel_cron spring = { 0 };
	char ignored[WHY_SIZE];

	if (!twheel_cron_read_fields(&spring, p->words, SPRING, ignored) ||
	    !memcmp(spring.weekdays, p->cron->weekdays, CRON_WEEKS))
		return true;
	return fail(
		p,
		"Quartz reads %s and Spring %s: write those names, or add the year * for Quartz, or put * for ? for Spring",
		name_weekdays(p->cron->weekdays).text, name_weekdays(spring.weekdays).text);
}

/* A '?' counts too, because Spring reads it as a star. */
static bool starts_with_star(const struct parser *p, int field)
{
	return p->words[field][0] == '*' || is_question_mark(p, field);
}

static bool has_every_value(uint64_t set, int field)
{
	return __builtin_popcountll(set) == field_size(&twheel_cron_fields[field]);
}

static bool take_days(struct parser *p, struct twheel_cron *cron)
{
	uint64_t days = 0, weekdays = 0;

	if (!take_field(p, DAY, &days) || !take_field(p, WEEKDAY, &weekdays))
		return false;
	cron->days.from_start = days;
	cron->weekdays[CRON_EVERY_WEEK] |= weekdays;
	if (p->dialect == CLASSIC) {
		cron->either_day_field = !starts_with_star(p, DAY) && !starts_with_star(p, WEEKDAY);
		return true;
	}
	if (p->dialect == SPRING)
		return (starts_with_star(p, DAY) && has_every_value(days, DAY)) ||
		       (starts_with_star(p, WEEKDAY) && has_every_value(weekdays, WEEKDAY)) ||
		       fail(p,
			    "day-of-month is restricted too, and dialects differ on whether both must match or either: make one of them '*'");
	if (is_question_mark(p, DAY) == is_question_mark(p, WEEKDAY))
		return fail(p, "exactly one of day-of-month and day-of-week must be '?'%s",
			    is_question_mark(p, DAY) ?
				    "" :
				    ", since seven fields are Quartz's, in which 1 is Sunday");
	return p->dialect == QUARTZ || check_spring_agrees(p);
}

bool twheel_cron_read_fields(struct twheel_cron *cron, const char *const words[FIELDS],
			     enum dialect dialect, char *why)
{
	struct parser parser = { cron, words, dialect, .why = why }, *p = &parser;

	if (!take_field(p, SECOND, &cron->seconds) || !take_field(p, MINUTE, &cron->minutes) ||
	    !take_field(p, HOUR, &cron->hours) || !take_field(p, MONTH, &cron->months) ||
	    !take_days(p, cron) || !take_field(p, YEAR, cron->years))
		return false;
	cron->is_interval = starts_with_star(p, MINUTE) || has_every_value(cron->minutes, MINUTE) ||
			    starts_with_star(p, HOUR) || has_every_value(cron->hours, HOUR);
	return true;
}
