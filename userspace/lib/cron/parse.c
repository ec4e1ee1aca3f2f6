// SPDX-License-Identifier: MIT
/* Takes a cron expression apart, and tells its dialect: classic, Spring's or Quartz's. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>

#include "field.h"
#include "zone.h"
#include "zone_name.h"

#define CLASSIC_FIELDS 5
#define NOT_OURS "leave out any user, command or comment, and put a zone first, after CRON_TZ="

static const char *const nicknames[][2] = {
	{ "@YEARLY", "0 0 1 1 *" }, { "@ANNUALLY", "0 0 1 1 *" }, { "@MONTHLY", "0 0 1 * *" },
	{ "@WEEKLY", "0 0 * * 0" }, { "@DAILY", "0 0 * * *" },	  { "@MIDNIGHT", "0 0 * * *" },
	{ "@HOURLY", "0 * * * *" },
};

static bool refuse(struct why why, const char *subject, struct word word, const char *cause)
{
	twheel_text_blame(why, subject, word, cause);
	return false;
}

static struct word word_at(const char *text)
{
	return (struct word){ text, strcspn(text, SPACES) };
}

static const char *after(struct word word)
{
	return word.text + word.length + strspn(word.text + word.length, SPACES);
}

static size_t split(const char *text, struct word *words)
{
	size_t count = 0;

	for (; *text; text = after(word_at(text)), count++) {
		if (count < FIELDS)
			words[count] = word_at(text);
	}
	return count;
}

static bool expand_nickname(struct word *words, struct word whole, struct why why)
{
	for (size_t i = 0; i < sizeof(nicknames) / sizeof(*nicknames); i++) {
		if (words[0].length != strlen(nicknames[i][0]) ||
		    !starts_alike(whole.text, nicknames[i][0], words[0].length))
			continue;
		if (words[0].length < whole.length)
			return refuse(why, "expression", whole,
				      "a nickname stands alone; " NOT_OURS);
		split(nicknames[i][1], words);
		return true;
	}
	return refuse(why, "expression", whole,
		      "the nicknames are @hourly, @daily, @weekly, @monthly and @yearly");
}

/* Whether @text is no day of the week and no year, but more like the rest of a crontab's line. */
static bool is_foreign(const char *text)
{
	if (is_letter(*text))
		return !twheel_cron_names_weekday(text);
	return !strchr(DIGITS "*?-", *text) && !(*text == '/' && is_digit(text[1]));
}

/* Words in the wrong places would get the blame put on some innocent field. */
static bool check_shape(const struct word *words, size_t count, struct word whole, struct why why)
{
	char cause[96];

	if (*whole.text == '#')
		return refuse(why, "expression", whole, "it is commented out: leave out the #");
	if (strstr(whole.text, " /") && !strchr(whole.text, '?') &&
	    is_digit(strstr(whole.text, " /")[2]))
		return refuse(why, "expression", whole, "a step has no space before it, as in */5");
	for (size_t i = WEEKDAY; i < count && i < FIELDS; i++) {
		if (is_foreign(words[i].text))
			return refuse(why, twheel_cron_fields[i].name, words[i],
				      i == WEEKDAY ? "days are numbers, or SUN to SAT; " NOT_OURS :
						     "years are numbers; " NOT_OURS);
	}
	for (size_t i = WEEKDAY; i < count && i < FIELDS; i++) {
		if (twheel_cron_names_weekday(words[i - 1].text) &&
		    twheel_cron_names_weekday(words[i].text))
			return refuse(why, "expression", whole,
				      "a list needs commas, as in MON,WED");
	}
	if (count < CLASSIC_FIELDS || count > FIELDS) {
		snprintf(cause, sizeof(cause),
			 "classic cron has 5 fields, Spring 6 and Quartz 6 or 7, not %zu", count);
		return refuse(why, "expression", whole, cause);
	}
	if (count == CLASSIC_FIELDS + 1 &&
	    (is_unspecified(words[DAY - 1]) || is_unspecified(words[WEEKDAY - 1]) ||
	     (strspn(words[WEEKDAY].text, DIGITS) == 4 && words[WEEKDAY].text[0] != '0')))
		return refuse(
			why, "expression", whole,
			"it ends with a year but has no second, as in AWS: put '0 ' before it");
	return true;
}

static bool take_expression(struct twheel_cron *cron, char *text, struct why why)
{
	struct word words[FIELDS] = { [YEAR] = { "*", 1 } }, whole;
	enum dialect dialect = QUARTZ;
	size_t count;

	twheel_text_join_lists(text);
	whole = (struct word){ text, strlen(text) };
	count = split(text, words);
	if (*text == '@' ? !expand_nickname(words, whole, why) :
			   !check_shape(words, count, whole, why))
		return false;

	if (count <= CLASSIC_FIELDS) {
		dialect = CLASSIC;
		memmove(&words[MINUTE], words, CLASSIC_FIELDS * sizeof(*words));
		words[SECOND] = (struct word){ "0", 1 };
	} else if (count < FIELDS && !strchr(text, '?')) {
		dialect = SPRING;
	}
	return twheel_cron_read_fields(cron, words, dialect, why);
}

/* Cuts "CRON_TZ=NAME" or "TZ=NAME" off the front of *@text. Returns NAME, or NULL. */
static const char *cut_zone(char **text)
{
	char *at = *text + (starts_alike(*text, "CRON_", 5) ? 5 : 0), *name;

	if (!starts_alike(at, "TZ", 2))
		return NULL;
	at += 2 + strspn(at + 2, SPACES);
	if (*at != '=')
		return NULL;
	name = at + 1 + strspn(at + 1, SPACES);
	at = name + strcspn(name, SPACES);
	*text = at + strspn(at, SPACES);
	*at = '\0';
	return name;
}

/* Two names agree if they give the same rules, which are then the same copy. */
static int check_agreement(const struct twheel_cron *cron, const char *zone, struct why why)
{
	struct twheel_cron other = { 0 };
	int error = twheel_cron_set_zone(&other, zone, why);

	if (!error && other.zone != cron->zone) {
		refuse(why, "zone", (struct word){ zone, strlen(zone) },
		       "the expression starts with another zone: give only one");
		error = -EINVAL;
	}
	twheel_zone_release(other.zone);
	return error;
}

static int take_text(struct twheel_cron *cron, char *text, const char *zone, struct why why)
{
	const char *own_zone = cut_zone(&text);
	char *expression = twheel_text_tidy(text); /* which may have quotes of its own */
	int error = 0;
	bool valid;

	if (!expression)
		return -ENOMEM;
	if (own_zone && is_letter(*expression))
		valid = refuse(why, "expression", word_at(expression),
			       "after CRON_TZ=, write _ for a space in the zone's name");
	else
		valid = take_expression(cron, expression, why);
	free(expression);
	if (!valid)
		return -EINVAL;
	if (own_zone || zone)
		error = twheel_cron_set_zone(cron, own_zone ? own_zone : zone, why);
	if (!error && own_zone && zone)
		error = check_agreement(cron, zone, why);
	return error;
}

int twheel_cron_parse(struct twheel_cron **result, const char *expression, const char *zone,
		      char *why, size_t why_size)
{
	char *text = twheel_text_tidy(expression ? expression : "");
	struct twheel_cron *cron = calloc(1, sizeof(*cron));
	int error = -ENOMEM;

	*result = NULL;
	if (why && why_size)
		why[0] = '\0';
	if (text && cron)
		error = take_text(cron, text, zone, (struct why){ why, why_size });
	free(text);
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
