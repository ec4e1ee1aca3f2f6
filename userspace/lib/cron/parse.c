// SPDX-License-Identifier: MIT
/* Takes a cron expression apart, and tells its dialect: classic, Spring's or Quartz's. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>

#include "field.h"
#include "zone.h"

#define CLASSIC_FIELDS 5

static const char *const nicknames[][2] = {
	{ "@YEARLY", "0 0 1 1 *" }, { "@ANNUALLY", "0 0 1 1 *" }, { "@MONTHLY", "0 0 1 * *" },
	{ "@WEEKLY", "0 0 * * 0" }, { "@DAILY", "0 0 * * *" },	  { "@MIDNIGHT", "0 0 * * *" },
	{ "@HOURLY", "0 * * * *" },
};

static bool refuse(struct why why, const char *subject, struct word word, const char *cause)
{
	twheel_text_error(why, subject, word, cause);
	return false;
}

static size_t split(const char *text, struct word *words)
{
	size_t count = 0;

	for (; *text; count++) {
		size_t length = strcspn(text, SPACES);

		if (count < FIELDS)
			words[count] = (struct word){ text, length };
		text += length + strspn(text + length, SPACES);
	}
	return count;
}

static bool expand_nickname(struct word *words, struct word whole, struct why why)
{
	for (size_t i = 0; i < sizeof(nicknames) / sizeof(*nicknames); i++) {
		if (same_prefix(whole.text, nicknames[i][0], whole.length + 1)) {
			split(nicknames[i][1], words);
			return true;
		}
	}
	return refuse(
		why, "expression", whole,
		"the nicknames are @hourly, @daily, @weekly, @monthly and @yearly, " NO_CRONTAB_EXTRAS);
}

static bool check_count(size_t count, struct word whole, struct why why)
{
	char cause[128];

	if (count >= CLASSIC_FIELDS && count <= FIELDS)
		return true;
	snprintf(
		cause, sizeof(cause),
		"classic cron has 5 fields, Spring 6 and Quartz 6 or 7, not %zu, " NO_CRONTAB_EXTRAS,
		count);
	return refuse(why, "expression", whole, cause);
}

static bool take_expression(struct twheel_cron *cron, char *text, struct why why)
{
	struct word words[FIELDS] = { [YEAR] = { "*", 1 } }, whole;
	enum dialect dialect = QUARTZ;
	size_t count;

	twheel_text_join_lists(text);
	whole = (struct word){ text, strlen(text) };
	count = split(text, words);
	if (*text == '@' ? !expand_nickname(words, whole, why) : !check_count(count, whole, why))
		return false;

	if (count <= CLASSIC_FIELDS) {
		dialect = CLASSIC;
		memmove(&words[MINUTE], words, CLASSIC_FIELDS * sizeof(*words));
		words[SECOND] = (struct word){ "0", 1 };
	} else if (count < FIELDS) {
		dialect = strchr(text, '?') ? SPRING_OR_QUARTZ : SPRING;
	}
	return twheel_cron_read_fields(cron, words, dialect, why);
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
	const char *own_zone = twheel_text_cut_zone(&text);
	char *expression = twheel_text_normalize(text); /* which may have quotes of its own */
	int error = 0;
	bool valid;

	if (!expression)
		return -ENOMEM;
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
	char *text = twheel_text_normalize(expression ? expression : "");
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

int twheel_cron_warning(const struct twheel_cron *cron, char *text, size_t size)
{
	const char *step = "a step goes past the end of its range, so only the first value fires";
	const char *zone =
		"an Etc/GMT zone has its sign reversed: Etc/GMT+8 is -08:00, and Etc/GMT-8 is +08:00";

	if (text)
		snprintf(text, size, "%s%s%s", cron->has_unused_step ? step : "",
			 cron->has_unused_step && cron->has_reversed_sign ? "; " : "",
			 cron->has_reversed_sign ? zone : "");
	return cron->has_unused_step || cron->has_reversed_sign;
}

void twheel_cron_free(struct twheel_cron *cron)
{
	if (cron)
		twheel_zone_release(cron->zone);
	free(cron);
}
