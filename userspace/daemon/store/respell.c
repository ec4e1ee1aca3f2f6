// SPDX-License-Identifier: MIT

#include "respell.h"

#include <stdio.h>
#include <stdlib.h>
#include <twheel.h>

#include "../../lib/cron/field.h"

static char *normalize(struct slice text)
{
	char *string = slice_to_string(text), *result = twheel_text_normalize(string ?: "");

	if (!result)
		out_of_memory();
	free(string);
	return result;
}

char *respell_zone(struct slice zone)
{
	char *name = normalize(zone);
	bool eastern = slice_is(slice_of(name), "EST"), mountain = slice_is(slice_of(name), "MST");

	free(name);
	return eastern || mountain ? slice_to_string(slice_of(eastern ? "-05:00" : "-07:00")) :
				     NULL;
}

static bool is_valid(const char *expression)
{
	struct twheel_cron *cron;
	int error = twheel_cron_parse(&cron, expression, NULL, NULL, 0);

	twheel_cron_free(cron);
	return !error;
}

static void write_fields(FILE *out, char *text)
{
	int spaces = 0, field;

	twheel_text_join_lists(text);
	for (const char *at = text; *at; at++)
		spaces += *at == ' ';
	field = spaces == 4 ? MINUTE : SECOND;
	/* A step of the field's size fires at the first value only, as any longer step did. */
	for (char *at = text; *at;) {
		field += *at == ' ';
		fputc(*at, out);
		if (*at++ == '/' && field < YEAR) {
			long step = strtol(at, &at, 10);

			fprintf(out, "%ld", MIN(step, field_size(&twheel_cron_fields[field])));
		}
	}
	/* With a '?', the days of the week were always Quartz's, and a year field says so. */
	if (spaces == 5 && strchr(text, '?') && !is_valid(text))
		fputs(" *", out);
}

char *respell_expression(struct slice expression, struct slice zone)
{
	char *whole = normalize(expression), *rest = whole, *result = NULL;
	const char *own_zone = twheel_text_cut_zone(&rest);
	char *own_offset = own_zone ? respell_zone(slice_of(own_zone)) : NULL;
	char *offset = respell_zone(zone), *fields = normalize(slice_of(rest));
	size_t size;

	if (own_offset || (own_zone && offset) || !is_valid(fields)) {
		FILE *out = open_memstream(&result, &size);

		if (!out)
			out_of_memory();
		/* Where both name a zone, they agreed, and one is enough. */
		if (own_zone && !zone.size)
			fprintf(out, "CRON_TZ=%s ", own_offset ?: own_zone);
		write_fields(out, fields);
		if (fclose(out))
			out_of_memory();
	}
	free(whole);
	free(own_offset);
	free(offset);
	free(fields);
	return result;
}
