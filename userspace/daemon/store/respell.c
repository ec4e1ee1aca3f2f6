// SPDX-License-Identifier: MIT

#include "respell.h"

#include <stdio.h>
#include <stdlib.h>
#include <twheel.h>

#include "../../lib/cron/field.h"

/* Returns the offset that the zone @name stood for, or NULL if the name is still accepted. */
static const char *offset_for(char *name)
{
	if (same_text(twheel_text_normalize(name), "EST"))
		return "-05:00";
	return same_text(name, "MST") ? "-07:00" : NULL;
}

char *respell_zone(struct slice zone)
{
	char *name = slice_to_string(zone);
	const char *offset = name ? offset_for(name) : NULL;

	free(name);
	return offset ? slice_to_string(slice_of(offset)) : NULL;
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
	size_t count = twheel_text_join_lists(text);
	int field = count == 5 ? MINUTE : SECOND;

	/* Long steps are cut to the field's size, since both fire at the first value only. */
	for (char *at = text; *at;) {
		field += *at == ' ';
		fputc(*at, out);
		if (*at++ == '/' && field < YEAR) {
			long step = strtol(at, &at, 10);

			fprintf(out, "%ld", MIN(step, field_size(&twheel_cron_fields[field])));
		}
	}
	/* In an old store, a '?' meant Quartz's numbering of days. A year field keeps it. */
	if (count == 6 && strchr(text, '?') && !is_valid(text))
		fputs(" *", out);
}

char *respell_expression(struct slice expression, struct slice zone)
{
	char *text = slice_to_string(expression), *fields = text, *result = NULL;
	char *own_zone = text ? twheel_text_cut_zone(&fields) : NULL, *offset = respell_zone(zone);
	const char *own_offset = own_zone ? offset_for(own_zone) : NULL;
	size_t size;

	if (own_offset || (own_zone && offset) || (text && !is_valid(fields))) {
		FILE *out = open_memstream(&result, &size);

		if (!out)
			out_of_memory();
		/* If the schedule has a separate zone too, the two agreed, and that one is kept. */
		if (own_zone && !zone.size)
			fprintf(out, "CRON_TZ=%s ", own_offset ?: own_zone);
		write_fields(out, fields);
		if (fclose(out))
			out_of_memory();
	}
	free(text);
	free(offset);
	return result;
}
