// SPDX-License-Identifier: MIT
/* Splits a cron expression into its zone and its fields, and decides which dialect it is in. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>

#include "field.h"
#include "zone.h"

#define CLASSIC_FIELDS 5

static const struct nickname {
	const char *name;
	char fields[sizeof("* * * * *")];
} nicknames[] = {
	{ "@YEARLY", "0 0 1 1 *" }, { "@ANNUALLY", "0 0 1 1 *" }, { "@MONTHLY", "0 0 1 * *" },
	{ "@WEEKLY", "0 0 * * 0" }, { "@DAILY", "0 0 * * *" },	  { "@MIDNIGHT", "0 0 * * *" },
	{ "@HOURLY", "0 * * * *" },
};

static bool take_fields(struct twheel_cron *cron, char *text, char *why)
{
	const char *words[FIELDS] = { [SECOND] = "0", [YEAR] = "*" };
	size_t count = twheel_text_join_lists(text);
	enum dialect dialect = QUARTZ;

	if (count < CLASSIC_FIELDS || count > FIELDS)
		return twheel_text_refuse(
			why, "expression", text,
			"classic cron has 5 fields, Spring 6 and Quartz 6 or 7, not %zu, " NO_CRONTAB_EXTRAS,
			count);
	if (count == CLASSIC_FIELDS)
		dialect = CLASSIC;
	else if (count < FIELDS)
		dialect = strchr(text, '?') ? SPRING_OR_QUARTZ : SPRING;
	for (int i = dialect == CLASSIC ? MINUTE : SECOND; text; i++)
		words[i] = strsep(&text, " ");
	return twheel_cron_read_fields(cron, words, dialect, why);
}

static bool take_nickname(struct twheel_cron *cron, const char *text, char *why)
{
	for (size_t i = 0; i < sizeof(nicknames) / sizeof(*nicknames); i++) {
		struct nickname copy = nicknames[i]; /* take_fields() splits its text in place. */

		if (same_text(text, copy.name))
			return take_fields(cron, copy.fields, why);
	}
	return twheel_text_refuse(
		why, "expression", text,
		"the nicknames are @hourly, @daily, @weekly, @monthly and @yearly, " NO_CRONTAB_EXTRAS);
}

static int take_expression(struct twheel_cron *cron, char *text, const char *zone, char *why)
{
	const char *own_zone = twheel_text_cut_zone(&text);

	if (*text == '@' ? !take_nickname(cron, text, why) : !take_fields(cron, text, why))
		return -EINVAL;
	return twheel_cron_set_zone(cron, own_zone, why) ?: twheel_cron_set_zone(cron, zone, why);
}

int twheel_cron_parse(struct twheel_cron **result, const char *expression, const char *zone,
		      char *why, size_t why_size)
{
	char *text = strdup(expression ? expression : ""), message[WHY_SIZE] = "";
	struct twheel_cron *cron = calloc(1, sizeof(*cron));
	int error = text && cron ? take_expression(cron, text, zone, message) : -ENOMEM;

	free(text);
	if (why)
		snprintf(why, why_size, "%s", message);
	*result = error ? NULL : cron;
	if (error)
		twheel_cron_free(cron);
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
