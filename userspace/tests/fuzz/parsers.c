// SPDX-License-Identifier: MIT
/* A libFuzzer target: each input is tried as a cron expression, a zone's file and a delay line. */

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>

#include "../../lib/cron/cron.h"
#include "../../lib/cron/zone.h"
#include "../../cli/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_firings(const struct twheel_cron *cron, int64_t after_ns)
{
	for (int i = 0; i < 3 && after_ns != TWHEEL_NEVER; i++) {
		int64_t next_ns = twheel_cron_next(cron, after_ns);

		/* Asking again from just before the firing finds the same one. */
		assert(next_ns > after_ns);
		assert(twheel_cron_next(cron, next_ns - 1) == next_ns);
		after_ns = next_ns;
	}
}

static void try_expression(const char *text)
{
	const int64_t autumn_change_ns = 1824944400 * TWHEEL_SEC;
	struct twheel_cron *cron;
	char why[64];

	if (twheel_cron_parse(&cron, text, "Europe/Berlin", why, sizeof(why))) {
		assert(!strncmp(why, "bad ", 4));
		return;
	}
	check_firings(cron, autumn_change_ns - 1800 * TWHEEL_SEC);
	check_firings(cron, INT64_MIN);
	twheel_cron_free(cron);
}

static void try_zone(const uint8_t *data, size_t size)
{
	struct twheel_cron *cron;

	if (twheel_cron_parse(&cron, "30 2 * * *", NULL, NULL, 0))
		abort();
	if (!twheel_zone_parse(&cron->zone, data, size)) {
		check_firings(cron, 0);
		check_firings(cron, TWHEEL_NEVER - 200000 * TWHEEL_SEC);
	}
	twheel_cron_free(cron);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = calloc(1, size + 1);
	struct request request;

	memcpy(text, data, size);
	try_expression(text);
	try_zone(data, size);
	if (request_parse(&request, text, size) && request.kind == REQUEST_DELAY)
		assert(request.time_ns >= 0 && request.text + request.text_size <= text + size);
	free(text);
	return 0;
}
