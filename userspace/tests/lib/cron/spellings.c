// SPDX-License-Identifier: MIT
/* Expressions and zones as people type and paste them. */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define NEW_YEAR "2027-01-01T00:00:00Z" /* a Friday */

TEST(cron_six_fields_without_a_question_mark_are_springs)
{
	static const char *const cases[][2] = {
		{ "0 0 9 * * *", "0 9 * * *" },
		{ "*/10 * * * * *", "0/10 * * * * ?" },
		{ "0 0 9 * * MON-FRI", "0 0 9 ? * MON-FRI" },
		{ "0 0 9 * * 1-5", "0 0 9 ? * MON-FRI" },
		{ "0 0 9 * * 0", "0 0 9 ? * SUN" },
		{ "0 0 9 * * 7", "0 0 9 ? * SUN" },
		{ "0 0 9 * * 6-7", "0 0 9 ? * SAT,SUN" },
		{ "0 0 9 * * SUN-TUE", "0 0 9 ? * SUN,MON,TUE" },
		{ "0 0 9 * * */2", "0 0 9 ? * MON,WED,FRI,SUN" },
		{ "0 0 9 * * 0/2", "0 0 9 ? * SUN,TUE,THU,SAT" },
		{ "0 0 9 * * 3/2", "0 0 9 ? * WED,FRI,SUN" },
		{ "0 0 9 * * 5L", "0 0 9 ? * FRIL" },
		{ "0 0 9 * * 7#2", "0 0 9 ? * SUN#2" },
		{ "0 0 9 * * 0L", "0 0 9 ? * SUNL" },
		{ "0 0 9 L-3 * *", "0 0 9 L-3 * ?" },
		{ "0 0 9 15W * *", "0 0 9 15W * ?" },
		{ "0 0 9 */1 * MON", "0 0 9 ? * MON" },
		{ "0 */60 * * * *", "@hourly" },
		{ "0 0 9 ? * 1-5 *", "0 0 9 * * SUN-THU" },
	};
	static const char *const both[] = { "0 0 9 13 * 5", "0 0 9 */2 * MON", "0 0 9 1 * */2",
					    "0 0 9 L * FRI", "0 0 9 1-31 * MON" };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_same(cases[i][0], cases[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(both); i++)
		check_refused(both[i], NULL, "dialects differ");
	check_firings("0 0 9 * * 1-5", NULL, NEW_YEAR, "2027-01-01T09:00:00Z 2027-01-04T09:00:00Z");
	check_refused("0 0 9 * * L", NULL, "values are 0 to 7");
}

TEST(cron_pasted_expressions_mean_the_same)
{
	static const char *const cases[][2] = {
		{ "0 9 * * MON, WED", "0 9 * * 1,3" },
		{ "0 9 , 17 * * mon ,wed", "0 9,17 * * 1,3" },
		{ "0 0 9 ? * MON, WED, FRI", "0 9 * * 1,3,5" },
		{ "*/ 5 9 - 17 * * MON- FRI", "*/5 9-17 * * 1-5" },
		{ "0 /5 * * * ?", "*/5 * * * *" },
		{ "0 9 * Sept Tues,Thurs", "0 9 * 9 2,4" },
		{ "\"0 9 * * *\"", "0 9 * * *" },
		{ " '@daily'\r\n", "0 0 * * *" },
		{ "\ufeff\u201c0\u00a09\u3000* * MON\u2013FRI\u201d", "0 9 * * 1-5" },
		{ "0 0 9\uff0c17 * * \uff1f", "0 9,17 * * *" },
		{ "*\uff0f\uff15\u2009*\u2003* * MON\uff0dFRI", "*/5 * * * 1-5" },
		{ "0 9\u201417 * * MON -FRI", "0 9-17 * * 1-5" },
		{ "CRON_TZ=Asia/Tokyo 0 9 * * *", "0 0 * * *" },
		{ "CRON_TZ=Asia/Tokyo \"0 9 * * *\"", "0 0 * * *" },
		{ "TZ=asia/tokyo 0 0 9 * * *", "0 0 * * *" },
		{ "CRON_TZ = \"Asia/Tokyo\"\n@daily", "0 15 * * *" },
		{ "cron_tz=-03:30 0 9 * * *", "30 12 * * *" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_same(cases[i][0], cases[i][1]);
	check_firings("CRON_TZ=Asia/Tokyo 0 12 * * *", "asia/tokyo", NEW_YEAR,
		      "2027-01-01T03:00:00Z");
	check_refused("CRON_TZ=Asia/Tokyo 0 9 * * *", "UTC", "another zone");
	check_refused("CRON_TZ=UTC 0 9 * * *", "Asia/Tokyo", "another zone");
}

TEST(cron_two_names_for_one_fixed_offset_agree)
{
	check_firings("TZ=UTC 0 9 * * *", "Etc/UTC", NEW_YEAR, "2027-01-01T09:00:00Z");
	check_firings("TZ=GMT 0 9 * * *", "UTC", NEW_YEAR, "2027-01-01T09:00:00Z");
	check_firings("TZ=+08:00 0 9 * * *", "Etc/GMT-8", NEW_YEAR, "2027-01-01T01:00:00Z");
	check_refused("TZ=+08:00 0 9 * * *", "Etc/GMT+8", "another zone");
}

TEST(cron_refusals_name_the_real_cause)
{
	static const char *const cases[][2] = {
		{ "30 9 * * MON-FRI /usr/bin/backup --all now", "no user, command or comment" },
		{ "30 9 * * 1 monitor", "no user, command or comment" },
		{ "0 0 9 * * * # daily", "no user, command or comment" },
		{ "# 0 9 * * *", "no user, command or comment" },
		{ "@daily root backup", "no user, command or comment" },
		{ "0 9 * * * Europe/Berlin", "6 fields are SECOND MINUTE" },
		{ "0 12 * * ? *", "6 fields are SECOND MINUTE" },
		{ "0 12 * * * 2027", "6 fields are SECOND MINUTE" },
		{ "0 9 * * MON WED", "6 fields are SECOND MINUTE" },
		{ "* /5 * * * *", "6 fields are SECOND MINUTE" },
		{ "0 0 9 ? * MON WED", "7 fields are SECOND MINUTE" },
		{ "CRON_TZ=America/New York 0 9 * * *", "'York'" },
		{ "0 0 9 * * 1-5 2027", "1 is Sunday" },
		{ "@every 5m", "the nicknames are" },
		{ "CRON_TZ=Mars/Base 0 9 * * *", "bad zone 'Mars/Base'" },
		/* Closing these gaps would make a valid expression of another meaning. */
		{ "0 0 -1 * * *", "bad hour '-1'" },
		{ "0, * * * * *", "bad second '0,'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_refused(cases[i][0], NULL, cases[i][1]);
}

TEST(cron_zones_as_typed)
{
	static const char *const noons[][2] = {
		{ "europe/berlin", "2027-01-01T11:00:00Z" },
		{ " EUROPE/BERLIN\r\n", "2027-01-01T11:00:00Z" },
		{ "America/New York", "2027-01-01T17:00:00Z" },
		{ "america/argentina/buenos_aires", "2027-01-01T15:00:00Z" },
		{ "Etc/GMT+8", "2027-01-01T20:00:00Z" },
		{ "+08:00", "2027-01-01T04:00:00Z" },
		{ "\uff0b08:00", "2027-01-01T04:00:00Z" },
		{ "+8", "2027-01-01T04:00:00Z" },
		{ "+0545", "2027-01-01T06:15:00Z" },
		{ "-00:30", "2027-01-01T12:30:00Z" },
		{ "\u22123:30", "2027-01-01T15:30:00Z" },
		{ "utc", "2027-01-01T12:00:00Z" },
		{ "Z", "2027-01-01T12:00:00Z" },
		{ "UTC+00:00", "2027-01-01T12:00:00Z" },
	};
	static const char *const refused[][2] = {
		{ "UTC+8", "POSIX and Java read its sign in opposite ways" },
		{ "gmt-05:30", "opposite ways" },
		{ "UTC +0800", "opposite ways" },
		{ "UTC + 8", "opposite ways" },
		{ "UTC+5.5", "opposite ways" },
		{ "(UTC+08:00) Beijing", "an offset like" },
		{ "(UTC", "not in this system's" },
		{ "CST", "abbreviation" },
		{ "PST", "abbreviation" },
		{ "EST", "abbreviation" },
		{ "MST", "abbreviation" },
		{ " est\n", "abbreviation" },
		{ "'Mst'", "abbreviation" },
		{ "+24:00", "an offset like" },
		{ "+08:60", "an offset like" },
		{ "+530", "an offset like" },
		{ "08:00", "an offset like" },
		{ "europe", "not in this system's" },
		{ "ZONE.TAB", "not valid TZif" },
		{ "\"../zoneinfo/UTC\"", "not in this system's" },
		{ " /usr/share/zoneinfo/UTC", "not in this system's" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(noons); i++)
		check_firings("0 12 * * *", noons[i][0], NEW_YEAR, noons[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		check_refused("0 12 * * *", refused[i][0], refused[i][1]);
	setenv("TZDIR", "/nonexistent", 1);
	check_firings("0 12 * * *", "+08:00", NEW_YEAR, "2027-01-01T04:00:00Z");
	check_firings("0 12 * * *", "utc", NEW_YEAR, "2027-01-01T12:00:00Z");
}

TEST(cron_warns_of_what_may_be_misread)
{
	static const char *const cases[][2] = {
		{ "0 0 */31 * *", "only the first value" },
		{ "0 50/20 * * * ?", "only the first value" },
		{ "TZ=etc/gmt+8 0 9 * * *", "sign reversed" },
		{ "TZ=Etc/GMT-1 0 0 0 2-3/30 * ?", "fires; an Etc/GMT zone" },
		{ "0 0 9 ? * 1,2,4-7 *" },
		{ "*/60 */24 * */12 *" },
		{ "*/59 5-5/1 * * 1-5" },
		{ "0 0 9 * * 1-5" },
		{ "0 0 9 ? * FRI#3" },
		{ "0 0 9 ? * *" },
		{ "TZ=Etc/GMT+0 0 0 9 1 * ?" },
	};
	char text[512];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct twheel_cron *cron = parse(cases[i][0], NULL);
		const char *expected = cases[i][1];

		CHECK_EQ(twheel_cron_warning(cron, NULL, 0), !!expected);
		CHECK_EQ(twheel_cron_warning(cron, text, sizeof(text)), !!expected);
		if (expected ? !strstr(text, expected) : text[0])
			FAIL("'%s': \"%s\"", cases[i][0], text);
		twheel_cron_free(cron);
	}
}

static const char *scramble(char *out, size_t size, const char *text)
{
	static const char *const spaces[] = { "", " ", "\t", "\r\n", "\u00a0", " \u3000" };

	snprintf(out, size, "%s%s%s", spaces[test_random() % ARRAY_SIZE(spaces)], text,
		 spaces[test_random() % ARRAY_SIZE(spaces)]);
	for (char *c = out; *c; c++)
		*c = (test_random() % 2 ? toupper : tolower)((unsigned char)*c);
	return out;
}

TEST(cron_case_and_outer_spaces_change_nothing)
{
	static const char *const expressions[] = {
		"0 9 * JAN-JUL MON,WED", "0 0 9 LW * ?",  "0 0 9 ? MARCH FRIL",
		"0 0 9 * * SUN#2",	 "0 0 9 L-2 * *", "@weekly",
	};
	FILE *table = fopen("/usr/share/zoneinfo/zone.tab", "r");
	char line[512], zone[128], typed[2][160];
	int count = 0;

	CHECK(table);
	while (fgets(line, sizeof(line), table)) {
		const char *expression = expressions[test_random() % ARRAY_SIZE(expressions)];
		int64_t at = test_random() % (TWHEEL_NEVER / 2);
		struct twheel_cron *clean, *messy;

		if (line[0] == '#' || sscanf(line, "%*s %*s %127s", zone) != 1)
			continue;
		clean = parse(expression, zone);
		messy = parse(scramble(typed[0], sizeof(*typed), expression),
			      scramble(typed[1], sizeof(*typed), zone));
		CHECK_EQ(twheel_cron_next(messy, at), twheel_cron_next(clean, at));
		twheel_cron_free(clean);
		twheel_cron_free(messy);
		count++;
	}
	fclose(table);
	CHECK_GE(count, 300);
}
