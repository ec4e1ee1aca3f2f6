// SPDX-License-Identifier: MIT
/* The reader of the tz database, beside the C library's. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../../../lib/cron/calendar.h"
#include "../../../lib/cron/zone.h"
#include "../../support/harness.h"

static void check_offset(const char *name, time_t time, int offset)
{
	struct tm tm;

	CHECK(localtime_r(&time, &tm));
	if (tm.tm_gmtoff != offset)
		FAIL("%s at @%lld: %d, not %ld", name, (long long)time, offset, tm.tm_gmtoff);
}

/* Checks both ends of each span, and a point between. */
static void compare(const char *name, const struct zone *zone, const struct zone_rule *rule)
{
	const int64_t end = month_start(sizeof(time_t) > 4 ? 2110 : 2038, 1) * DAY_S;
	int64_t until;

	setenv("TZ", name, 1);
	tzset();
	for (int64_t time = 366 * DAY_S; time < end; time = until) {
		int offset = zone ? twheel_zone_offset(zone, time, &until) :
				    twheel_zone_rule_offset(rule, time, &until);

		CHECK(until > time);
		until = until < end ? until : end;
		check_offset(name, time, offset);
		check_offset(name, time + test_random() % (until - time), offset);
		check_offset(name, until - 1, offset);
	}
}

TEST(zone_agrees_with_libc_in_every_zone)
{
	FILE *table = fopen("/usr/share/zoneinfo/zone.tab", "r");
	char line[512], name[128];
	struct zone *zone;
	int count = 0;

	CHECK(table);
	while (fgets(line, sizeof(line), table)) {
		if (line[0] == '#' || sscanf(line, "%*s %*s %127s", name) != 1)
			continue;
		CHECK_EQ(twheel_zone_load(&zone, name), 0);
		compare(name, zone, NULL);
		twheel_zone_release(zone);
		count++;
	}
	fclose(table);
	CHECK_GE(count, 300);
}

TEST(zone_rules_in_rare_forms)
{
	static const char *const good[] = {
		"AAA3BBB,J60,J300/0:30",	   "AAA-3:30:15BBB-5,59/+1,300",
		"<-02>2<-01>,M3.5.0/-1,M10.5.0/0", "IST-1GMT0,M10.5.0,M3.5.0/1",
		"EET-2EEST,M3.4.4/50,M10.4.4/50",
	};
	static const char *const bad[] = {
		"5", "EST", "<EST5", "EST25", "EST5EDT", "EST5EDT,M13.1.0,M1.1.0", "EST5EDT,J0,J5",
	};
	struct zone_rule rule;
	int64_t until;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		CHECK(twheel_zone_rule_parse(&rule, good[i]));
		compare(good[i], NULL, &rule);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK(!twheel_zone_rule_parse(&rule, bad[i]));

	/* How zic says "daylight-saving time all year". */
	CHECK(twheel_zone_rule_parse(&rule, "EST5EDT,0/0,J365/25"));
	for (int64_t time = 0; time < 2000 * DAY_S; time = until)
		CHECK_EQ(twheel_zone_rule_offset(&rule, time, &until), -4 * HOUR_S);
}

/* Such a file has one block, with 32-bit times, and no footer. */
TEST(zone_reads_version_1)
{
	static const uint8_t data[] = {
		'T', 'Z', 'i', 'f', [35] = 1, [39] = 2, [43] = 1, /* one change, and two types */
		0,   0,	  0,   100, 1, /* at second 100, to the second type */
		0,   0,	  0,   0,   0,	      0, /* UTC */
		0,   0,	  14,  16,  0,	      0, /* an hour east */
		0,
	};
	struct zone *zone;
	int64_t until;

	CHECK_EQ(twheel_zone_parse(&zone, data, sizeof(data) - 1), -EINVAL);
	CHECK_EQ(twheel_zone_parse(&zone, data, sizeof(data)), 0);
	CHECK_EQ(twheel_zone_offset(zone, 99, &until), 0);
	CHECK_EQ(until, 100);
	CHECK_EQ(twheel_zone_offset(zone, 100, &until), HOUR_S);
	CHECK_EQ(until, INT64_MAX);
	twheel_zone_release(zone);
}

TEST(zone_reads_a_large_file)
{
	/* Version 1, with no changes, one type, and 128 KiB of abbreviations. */
	static uint8_t data[44 + 6 + (2 << 16)] = { 'T', 'Z', 'i', 'f', [39] = 1, [41] = 2 };
	int fd = memfd_create("zone", 0);
	struct zone *zone;
	char name[16];

	CHECK_EQ(write(fd, data, sizeof(data)), sizeof(data));
	snprintf(name, sizeof(name), "%d", fd);
	setenv("TZDIR", "/proc/self/fd", 1);
	CHECK_EQ(twheel_zone_load(&zone, name), 0);
	twheel_zone_release(zone);
	unsetenv("TZDIR");
	close(fd);
}

TEST(zone_refuses_every_truncation)
{
	FILE *file = fopen("/usr/share/zoneinfo/Europe/Berlin", "r");
	static uint8_t data[65536];
	struct zone *zone;
	size_t size;

	CHECK(file);
	size = fread(data, 1, sizeof(data), file);
	fclose(file);
	for (size_t kept = 0; kept < size; kept++)
		CHECK_EQ(twheel_zone_parse(&zone, data, kept), -EINVAL);
	CHECK_EQ(twheel_zone_parse(&zone, data, size), 0);
	twheel_zone_release(zone);
}
