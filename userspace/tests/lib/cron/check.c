// SPDX-License-Identifier: MIT

#include <errno.h>
#include <string.h>
#include <time.h>

#include "check.h"

int64_t instant(const char *text)
{
	struct tm tm = { 0 };

	CHECK(strptime(text, "%Y-%m-%dT%H:%M:%SZ", &tm));
	return timegm(&tm) * TWHEEL_SEC;
}

struct twheel_cron *parse(const char *expression, const char *zone)
{
	struct twheel_cron *cron;
	char why[256];

	if (twheel_cron_parse(&cron, expression, zone, why, sizeof(why)))
		FAIL("%s: %s", expression, why);
	return cron;
}

void check_firings(const char *expression, const char *zone, const char *after,
		   const char *expected)
{
	struct twheel_cron *cron = parse(expression, zone);
	int64_t at = instant(after);

	do {
		at = twheel_cron_next(cron, at);
		if (at != (*expected == 'n' ? TWHEEL_NEVER : instant(expected)))
			FAIL("%s: expected %.20s, got @%lld", expression, expected,
			     at / TWHEEL_SEC);
		expected = strchr(expected, ' ');
	} while (expected && *++expected);
	twheel_cron_free(cron);
}

void check_refused(const char *expression, const char *zone, const char *message)
{
	struct twheel_cron *cron;
	char why[256];

	if (twheel_cron_parse(&cron, expression, zone, why, sizeof(why)) != -EINVAL)
		FAIL("'%s' was not refused", expression);
	if (!strstr(why, message))
		FAIL("'%s': \"%s\" lacks \"%s\"", expression, why, message);
	CHECK_EQ(twheel_cron_parse(&cron, expression, zone, NULL, 0), -EINVAL);
}

void check_same(const char *expression, const char *other)
{
	struct twheel_cron *left = parse(expression, NULL), *right = parse(other, NULL);
	int64_t at = instant("2027-01-01T00:00:00Z");

	for (int i = 0; i < 200; i++) {
		if (twheel_cron_next(left, at) != twheel_cron_next(right, at))
			FAIL("'%s' and '%s' differ after @%lld", expression, other,
			     at / TWHEEL_SEC);
		at = twheel_cron_next(left, at);
		CHECK(at != TWHEEL_NEVER);
	}
	twheel_cron_free(left);
	twheel_cron_free(right);
}
