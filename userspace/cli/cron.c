// SPDX-License-Identifier: MIT
/* twheel cron: prints the next firings of a cron expression. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "times.h"

static int64_t start_argument(const char *text)
{
	const char *at = text + (*text == '@');
	int64_t start_ns;
	const char *cause = take_instant(&at, &start_ns);

	if (cause || *at)
		errx(EXIT_USAGE, "bad --from '%s': %s", text, cause ? cause : INSTANT_SYNTAX);
	return start_ns;
}

int run_cron(const struct arguments *arguments)
{
	int64_t at = arguments->from ? start_argument(arguments->from) : twheel_now(CLOCK_REALTIME);
	uint64_t count = number_argument("--count", arguments->count ?: "5", 1, UINT32_MAX);
	struct twheel_cron *cron;
	char why[512];
	int error = twheel_cron_parse(&cron, arguments->operand, arguments->tz, why, sizeof(why));

	if (error == -EINVAL)
		errx(EXIT_USAGE, "%s", why);
	if (error)
		errx(EXIT_FAILURE, "cannot read the zone: %s", strerror(-error));
	if (twheel_cron_warning(cron, why, sizeof(why)))
		warnx("warning: %s", why);

	if (arguments->json)
		printf("{\"firings\":[");
	for (uint64_t i = 0; i < count && !ferror(stdout); i++) {
		at = twheel_cron_next(cron, at);
		if (at == TWHEEL_NEVER)
			break;
		if (arguments->json)
			printf("%s\"%s\"", i ? "," : "", format_instant(at).text);
		else
			puts(format_instant(at).text);
	}
	if (arguments->json)
		puts("]}");
	twheel_cron_free(cron);
	return EXIT_SUCCESS;
}
