// SPDX-License-Identifier: MIT
/* Puts into words what a valid expression may mean against its author's intent. */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <twheel.h>

#include "field.h"

struct message {
	char text[512];
};

__attribute__((format(printf, 2, 3))) static void add(struct message *message, const char *format,
						      ...)
{
	size_t length = strlen(message->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message->text + length, sizeof(message->text) - length, format, arguments);
	va_end(arguments);
}

static void begin(struct message *message, const char *words)
{
	add(message, "%s%s", message->text[0] ? "; " : "", words);
}

/* As in "Sunday to Tuesday, Friday". */
static void add_weekdays(struct message *message, uint64_t weekdays)
{
	const char *const *names = twheel_cron_fields[WEEKDAY].names;

	while (weekdays) {
		int first = __builtin_ctzll(weekdays), run = __builtin_ctzll(~(weekdays >> first));

		add(message, "%s", names[first]);
		if (run > 2)
			add(message, " to %s", names[first + run - 1]);
		weekdays &= UINT64_MAX << (first + (run > 2 ? run : 1));
		if (weekdays)
			add(message, ", ");
	}
}

int twheel_cron_warning(const struct twheel_cron *cron, char *text, size_t size)
{
	const struct field *field = &twheel_cron_fields[cron->idle_step_field];
	struct message message = { "" };

	if (cron->idle_step)
		add(&message,
		    "the %s step of %d goes beyond its range, which then fires only at its first value, once each %s",
		    field->name, (int)cron->idle_step, field->period);
	if (cron->numbered_weekdays && cron->weekdays != CRON_WHOLE_WEEK) {
		begin(&message, "the day-of-week is taken for ");
		add_weekdays(&message, cron->weekdays);
		add(&message,
		    ": with '?' the numbers are Quartz's, one more than Spring's and cron's, so prefer the days' names");
	}
	if (cron->zone_trap == CRON_ZONE_SIGN_REVERSED)
		begin(&message,
		      "an Etc/GMT zone has its sign reversed: Etc/GMT+8 is -08:00, and Etc/GMT-8 is +08:00");
	if (cron->zone_trap == CRON_ZONE_WINTER_ALL_YEAR)
		begin(&message,
		      "EST and MST have no daylight saving: America/New_York and America/Denver do");
	if (text && size)
		snprintf(text, size, "%s", message.text);
	return message.text[0] != '\0';
}
