// SPDX-License-Identifier: MIT
/* Cron expressions. Run from the top of the checkout. */

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static int count_firings(const char *expression, const char *zone, const char *from, const char *to)
{
	struct twheel_cron *cron = parse(expression, zone);
	int count = -1;

	for (int64_t at = instant(from) - 1; at < instant(to); at = twheel_cron_next(cron, at))
		count++;
	twheel_cron_free(cron);
	return count;
}

/* Adds a year field if Spring would read the days differently. */
static const char *only_quartz(const char *expression)
{
	static char text[256];
	struct twheel_cron *cron;

	if (!twheel_cron_parse(&cron, expression, NULL, text, sizeof(text))) {
		twheel_cron_free(cron);
		return expression;
	}
	CHECK(strstr(text, "add the year *"));
	snprintf(text, sizeof(text), "%s *", expression);
	return text;
}

TEST(cron_agrees_with_quartz)
{
	FILE *file = fopen("userspace/tests/lib/cron/quartz.tsv", "r");
	char line[512];
	int rows = 0;

	CHECK(file);
	while (fgets(line, sizeof(line), file)) {
		char *rest = line, *expression = strsep(&rest, "\t"), *zone = strsep(&rest, "\t");
		char *after = strsep(&rest, "\t"), *firings = strsep(&rest, "\n"), expected[256];

		if (line[0] == '#')
			continue;
		rows++;
		/* A row with fewer than five firings has no more. */
		snprintf(expected, sizeof(expected), "%s%s", firings,
			 strlen(firings) < 5 * strlen(after) ? " never" : "");
		if (!strcmp(firings, "invalid"))
			check_refused(expression, zone, "bad ");
		else
			check_firings(only_quartz(expression), zone, after, expected);
	}
	fclose(file);
	CHECK_EQ(rows, 153);
}

TEST(cron_quartz_days_stay_in_their_month)
{
	check_firings("0 0 0 1W * ?", NULL, "2027-04-02T00:00:00Z", "2027-05-03T00:00:00Z");
	check_firings("0 0 0 31W * ?", NULL, "2027-09-01T00:00:00Z",
		      "2027-10-29T00:00:00Z 2027-12-31T00:00:00Z");
	check_firings("0 0 0 L-30 * ?", NULL, "2027-01-01T00:00:00Z", "2027-03-01T00:00:00Z");
	check_firings("0 0 0 L-1W * ?", NULL, "2027-01-01T00:00:00Z", "2027-01-29T00:00:00Z");
	check_firings("0 0 0 ? 2 MON#5", NULL, "2027-01-01T00:00:00Z", "2044-02-29T00:00:00Z");
	check_firings("0 0 0 29 2 ?", NULL, "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z");
}

TEST(cron_quartz_spellings)
{
	check_same("0 0 0 ? * L", "0 0 0 ? * SAT");
	check_same("0 0 0 ? * fril", "0 0 0 ? * 6L *");
	check_same("0 0 0 ? July wednesday#2", "0 0 0 ? 7 4#2 *");
	check_same("/20 0 0 * * ?", "0,20,40 0 0 * * ?");
	check_same("0 0 21-3/2 * * ?", "0 0 21,23,1,3 * * ?");
	check_same("0 0 0 30-2 * ?", "0 0 0 30,31,1,2 * ?");
	check_same("0 0 0 1 * ? */2", "0 0 0 1 * ? 2028-2200/2");
	check_same(" 0\t00  09 * * ?\r\n", "0 0 9 * * ? *");
}

TEST(cron_classic_rules)
{
	check_same("*/15 9-17 * * 1-5", "0 0/15 9-17 ? * MON-FRI");
	check_same("0 0 * * 0", "0 0 0 ? * 1 *");
	check_same("0 0 * * 7", "0 0 0 ? * 1 *");
	check_same("0 0 * * 5-7", "0 0 0 ? * FRI-SUN");
	check_same("0 0 * * 7-2", "0 0 0 ? * SUN-TUE");
	check_same("0 0 * * 0-7", "0 0 0 * * ?");
	check_same("0 0 * jan mon-sun", "0 0 0 * 1 ?");
	check_same("0 */24 * * *", "@daily");
	check_same("@HOURLY", "0 0 * * * ?");
	check_same("@weekly", "0 0 0 ? * SUN");
	check_same("@monthly", "0 0 0 1 * ?");
	check_same("@yearly", "0 0 0 1 1 ?");
	/* Two restricted day fields mean either, unless one starts with a star. */
	check_firings("0 0 13 * 5", NULL, "2027-01-01T00:00:00Z",
		      "2027-01-08T00:00:00Z 2027-01-13T00:00:00Z 2027-01-15T00:00:00Z");
	check_firings("0 0 */2 * 5", NULL, "2027-01-01T00:00:00Z",
		      "2027-01-15T00:00:00Z 2027-01-29T00:00:00Z 2027-02-05T00:00:00Z");
	check_firings("0 0 31 2 1", NULL, "2027-02-23T00:00:00Z", "2028-02-07T00:00:00Z");
}

TEST(cron_lists_take_l_w_and_hash)
{
	const char *from = "2027-01-01T00:00:00Z";

	check_firings(
		"0 6 15,L * *", NULL, from,
		"2027-01-15T06:00:00Z 2027-01-31T06:00:00Z 2027-02-15T06:00:00Z 2027-02-28T06:00:00Z");
	check_firings("0 6 * * 1#1,1#3", NULL, from,
		      "2027-01-04T06:00:00Z 2027-01-18T06:00:00Z 2027-02-01T06:00:00Z");
	check_firings(
		"0 6 2W,L-2,LW,9-10 1 *", NULL, from,
		"2027-01-01T06:00:00Z 2027-01-09T06:00:00Z 2027-01-10T06:00:00Z 2027-01-29T06:00:00Z 2028-01-03T06:00:00Z");
	check_firings(
		"0 6 * 2 7L,TUE#2,5", NULL, "2027-02-06T00:00:00Z",
		"2027-02-09T06:00:00Z 2027-02-12T06:00:00Z 2027-02-19T06:00:00Z 2027-02-26T06:00:00Z 2027-02-28T06:00:00Z");
	check_firings("0 6 L * 1#1", NULL, from, "2027-01-04T06:00:00Z 2027-01-31T06:00:00Z");
	check_same("0 0 6 15,L * *", "0 6 15,L * *");
	check_same("0 0 6 l, 15 * ?", "0 6 15,L * *");
	check_same("0 0 6 * * 1#1,1#3", "0 6 * * 1#1,1#3");
	check_same("0 0 6 ? * MON#1,MON#3", "0 6 * * 1#1,1#3");
	check_same("0 0 6 ? * 2#1,2#3 *", "0 6 * * 1#1,1#3");
}

TEST(cron_errors_name_the_field)
{
	static const char *const cases[][2] = {
		{ "", "not 0" },
		{ "* * * *", "not 4" },
		{ "0 0 0 * * ? * *", "not 8" },
		{ "@reboot", "bad expression '@reboot'" },
		{ "60 * * * * ?", "bad second '60'" },
		{ "4294967296 * * * * ?", "bad second" },
		{ "0/0 * * * * ?", "bad second" },
		{ "0/60 * * * * ?", "bad second" },
		{ "? * * * * ?", "bad second" },
		{ "60 * * * *", "bad minute '60'" },
		{ "1, * * * *", "bad minute" },
		{ "1- * * * *", "bad minute" },
		{ "-1 * * * *", "bad minute" },
		{ "5x * * * *", "bad minute" },
		{ "0 0 24 * * ?", "bad hour" },
		{ "0 0 0 0 * ?", "bad day-of-month" },
		{ "0 0 0 32W * ?", "bad day-of-month" },
		{ "0 0 0 L/2 * ?", "bad day-of-month" },
		{ "0 0 0 1-5W * ?", "bad day-of-month" },
		{ "0 0 0 L-31 * ?", "bad day-of-month" },
		{ "0 0 W * *", "bad day-of-month" },
		{ "0 0 ? * 1", "bad day-of-month" },
		{ "0 0 0 ? 13 MON", "bad month" },
		{ "0 0 0 ? JANU MON", "bad month" },
		{ "0 0 0 ? * 0", "bad day-of-week" },
		{ "0 0 * * 8", "bad day-of-week" },
		{ "0 0 0 ? * 2#0", "bad day-of-week" },
		{ "0 0 0 ? * 2#1-3#1", "bad day-of-week" },
		{ "0 0 0 ? * MON,L", "bad day-of-week" },
		{ "0 0 0 * * * *", "must be '?'" },
		{ "0 0 0 ? * ?", "must be '?'" },
		{ "0 0 0 * * ? 1969", "bad year" },
		{ "0 0 0 * * ? 2030-2027", "bad year" },
	};
	struct twheel_cron *cron;
	char why[8];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_refused(cases[i][0], NULL, cases[i][1]);
	check_refused("* * * * *", "a\r\nb", "bad zone 'a  b'");
	CHECK_EQ(twheel_cron_parse(&cron, "x", NULL, why, sizeof(why)), -EINVAL);
	CHECK_EQ(strlen(why), sizeof(why) - 1);
}

TEST(cron_refuses_what_is_not_a_zone)
{
	static const char *const names[] = {
		"",
		"Mars/Olympus",
		"Europe",
		"Europe/Berlin/x",
		"zone.tab",
		"right/Europe/Berlin",
		"/Europe/Berlin",
		"../zoneinfo/Europe/Berlin",
		"Europe/../../zoneinfo/Europe/Berlin",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		check_refused("* * * * *", names[i], "bad zone");
}

TEST(cron_honours_tzdir)
{
	setenv("TZDIR", "/usr/share/zoneinfo/Asia", 1);
	check_firings("0 0 * * *", "Kolkata", "2027-01-01T00:00:00Z", "2027-01-01T18:30:00Z");
	check_firings("0 0 * * *", "UTC", "2027-01-01T00:00:00Z", "2027-01-02T00:00:00Z");
	check_refused("0 0 * * *", "Europe/Berlin", "bad zone");
}

TEST(cron_skipped_time_runs_once_at_the_jump)
{
	const char *zone = "America/New_York", *eve = "2027-03-13T12:00:00Z";

	check_firings("0 30 2 * * ?", zone, eve, "2027-03-14T07:00:00Z 2027-03-15T06:30:00Z");
	check_firings("30 2 * * *", zone, "2027-03-14T06:59:59Z", "2027-03-14T07:00:00Z");
	check_firings("0,30 2,3 * * *", zone, eve,
		      "2027-03-14T07:00:00Z 2027-03-14T07:30:00Z 2027-03-15T06:00:00Z");
	check_firings("*/30 2 * * *", zone, eve, "2027-03-15T06:00:00Z");
	/* After the zone's table ends, a gap of half an hour, and one of a whole day. */
	check_firings("30 2 * * *", zone, "2100-03-13T12:00:00Z", "2100-03-14T07:00:00Z");
	check_firings("15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z",
		      "2027-10-02T15:30:00Z 2027-10-03T15:15:00Z");
	check_firings("0 12 30 12 *", "Pacific/Apia", "2011-12-01T00:00:00Z",
		      "2011-12-30T10:00:00Z");
}

TEST(cron_repeated_time_runs_once_unless_starred)
{
	const char *zone = "Europe/Berlin";
	const char *from = "2027-10-31T00:00:00Z", *to = "2027-10-31T02:00:00Z";

	CHECK_EQ(count_firings("0 * * * * ?", zone, from, to), 120);
	CHECK_EQ(count_firings("* 2 * * *", zone, from, to), 120);
	CHECK_EQ(count_firings("30 * * * *", zone, from, to), 2);
	CHECK_EQ(count_firings("* 30 2 * * ?", zone, from, to), 60);
	check_firings("0 30 2 * * ?", zone, from, "2027-10-31T00:30:00Z 2027-11-01T01:30:00Z");
	check_firings("0 30 2 * * ?", zone, "2027-10-31T01:10:00Z", "2027-11-01T01:30:00Z");
	check_firings("0 */30 2 31 10 ? 2027", zone, "2027-10-31T00:45:00Z",
		      "2027-10-31T01:00:00Z 2027-10-31T01:30:00Z never");
}

TEST(cron_every_hour_is_interval_however_it_is_spelt)
{
	static const char *const hours[] = { "*",   "0/1",	  "/1",	    "0-23",
					     "5-4", "0-11,12-23", "0/2,1/2" };
	const char *zone = "America/New_York";
	const char *from = "2027-11-07T04:00:00Z", *to = "2027-11-07T08:00:00Z";
	char text[64];

	for (size_t i = 0; i < ARRAY_SIZE(hours); i++) {
		snprintf(text, sizeof(text), "0 0/30 %s * * ?", hours[i]);
		CHECK_EQ(count_firings(text, zone, from, to), 8);
		snprintf(text, sizeof(text), "0 30 %s * * ?", hours[i]);
		check_firings(text, zone, "2027-03-14T06:30:00Z", "2027-03-14T07:30:00Z");
	}
	CHECK_EQ(count_firings("0-59 1 * * *", zone, from, to), 120);
	CHECK_EQ(count_firings("0 0-22 * * *", zone, from, to), 3);
}

TEST(cron_at_the_ends_of_time)
{
	struct twheel_cron *cron = parse("* * * * * ?", NULL);

	CHECK_EQ(twheel_cron_next(cron, INT64_MIN), 0);
	CHECK_EQ(twheel_cron_next(cron, -1), 0);
	CHECK_EQ(twheel_cron_next(cron, TWHEEL_SEC - 1), TWHEEL_SEC);
	CHECK_EQ(twheel_cron_next(cron, TWHEEL_SEC), 2 * TWHEEL_SEC);
	CHECK_EQ(twheel_cron_next(cron, TWHEEL_NEVER), TWHEEL_NEVER);
	twheel_cron_free(cron);
	twheel_cron_free(NULL);
	check_firings("* * * * * ?", "Europe/Berlin", "2262-04-11T23:47:15Z",
		      "2262-04-11T23:47:16Z never");
	check_firings("0 0 30 2 *", "Europe/Berlin", "2027-01-01T00:00:00Z", "never");
}

static void *count_a_year(void *zone)
{
	CHECK_EQ(count_firings("30 2 * * *", zone, "2027-01-01T00:00:00Z", "2028-01-01T00:00:00Z"),
		 365);
	return NULL;
}

TEST(cron_threads_use_zones_at_once_and_leave_tz_alone)
{
	static char *const zones[] = { "Europe/Berlin", "America/New_York", "Australia/Sydney" };
	pthread_t threads[ARRAY_SIZE(zones)];

	setenv("TZ", "Asia/Tokyo", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, count_a_year, zones[i]), 0);
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++)
		pthread_join(threads[i], NULL);
	CHECK(!strcmp(tzname[0], "JST"));
}
