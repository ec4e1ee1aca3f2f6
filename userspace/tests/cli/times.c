// SPDX-License-Identifier: MIT
/* Durations, instants and lines as people type them, to the nanosecond. */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../cli/request.h"
#include "../../cli/times.h"
#include "../support/harness.h"

#define SUNDAY_NOON (1801396800 * TWHEEL_SEC) /* 2027-01-31T12:00:00Z */
#define ROUNDS 20000

static const struct {
	const char *text;
	int64_t ns;
} spellings[] = {
	{ "30min", 30 * MINUTE_NS },
	{ "30 min", 30 * MINUTE_NS },
	{ "30\u00a0minutes", 30 * MINUTE_NS },
	{ "+1hr30mins", 90 * MINUTE_NS },
	{ "1.5 hours", 90 * MINUTE_NS },
	{ "1 day", DAY_NS },
	{ "2w", 14 * DAY_NS },
	{ "5 s", 5 * TWHEEL_SEC },
	{ ".5sec", 500 * TWHEEL_MSEC },
	{ "250 millis", 250 * TWHEEL_MSEC },
	{ "7\u00b5s", 7000 },
	{ "7 \u03bcs", 7000 },
	{ "0\u00b5s", 0 },
	{ "0.1 nanoseconds", 1 },
	{ "PT30M", 30 * MINUTE_NS },
	{ "PT0S", 0 },
	{ "PT1,5S", 1500 * TWHEEL_MSEC },
	{ "P1W", 7 * DAY_NS },
	{ "P0Y0M1DT2H3M4.5S", DAY_NS + 123 * MINUTE_NS + 4500 * TWHEEL_MSEC },
	{ "@2027-01-31T20:00:00+0800", SUNDAY_NOON },
	{ "@2027-01-31T12:00Z", SUNDAY_NOON },
	{ "@2027-01-31T12Z", SUNDAY_NOON },
	{ "@2027-01-31 20:00:00+08", SUNDAY_NOON },
	{ "@2027-01-31 08:30:00 -0330", SUNDAY_NOON },
	{ "@2027-01-31T08:30\u22123:30", SUNDAY_NOON },
	{ "@2027-01-31T07:00\u201305:00", SUNDAY_NOON },
	{ "@2027-01-30T24:00:00-12:00", SUNDAY_NOON },
	{ "@2027-01-31 12:00:00 UTC", SUNDAY_NOON },
	{ "@2027-01-31  12:00 GMT+0000", SUNDAY_NOON },
	{ "@ 2027/1/31 9:00 -03:00", SUNDAY_NOON },
	{ "@20270131T120000Z", SUNDAY_NOON },
	{ "@20270131T1730+0530", SUNDAY_NOON },
	{ "@20270131120000Z", SUNDAY_NOON },
	{ "@2027-031T12:00Z", SUNDAY_NOON },
	{ "@2027031T12Z", SUNDAY_NOON },
	{ "@2027-W04-7T12:00Z", SUNDAY_NOON },
	{ "@2026W535T12Z", SUNDAY_NOON - 30 * DAY_NS },
	{ "@2027-01-31T13:00+01:00[Europe/Berlin]", SUNDAY_NOON },
	{ "@2027-01-31T11:59.5Z", SUNDAY_NOON - 30 * TWHEEL_SEC },
	{ "@2027-01-31T12:00:00,000000001Z", SUNDAY_NOON + 1 },
	{ "@2262-04-11T23:47:16Z", 9223372036 * TWHEEL_SEC },
};

static void check_line(const char *line, int64_t ns, const char *text)
{
	struct request request;

	if (!request_parse(&request, line, strlen(line)) || request.why[0])
		FAIL("%s: %s", line, request.why);
	if (request.time_ns != ns || request.text_size != strlen(text) ||
	    strncmp(request.text, text, request.text_size) != 0)
		FAIL("%s: %lld ns and '%s'", line, (long long)request.time_ns, request.text);
}

TEST(times_in_ordinary_spellings)
{
	char line[128];

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		snprintf(line, sizeof(line), "key %s some text", spellings[i].text);
		check_line(line, spellings[i].ns, "some text");
	}
	check_line("key @2027-01-31 20:00 +08", SUNDAY_NOON, "");
}

TEST(times_leave_the_text_alone)
{
	check_line("a 0 min", 0, "min");
	check_line("a 0 30m", 0, "30m");
	check_line("a 1s 5 days left", TWHEEL_SEC, "5 days left");
	check_line("a 1s 2nd try", TWHEEL_SEC, "2nd try");
	check_line("a 1d 09:00 meeting", DAY_NS, "09:00 meeting");
	check_line("a 1s 12:00:05 started", TWHEEL_SEC, "12:00:05 started");
	check_line("a @2027-01-31 12:00 UTC - lunch", SUNDAY_NOON, "- lunch");
	check_line("a 0s 12:00:05 started", 0, "12:00:05 started");
	check_line("a @2027-01-31 12:00 UTC +15551234567", SUNDAY_NOON, "+15551234567");
	check_line("a 1s and so on", TWHEEL_SEC, "and so on");
	check_line("host,5m 1s a,b", TWHEEL_SEC, "a,b");
	check_line("a @2027-01-31T12:00:00Z UTC", SUNDAY_NOON, "UTC");
	check_line("a @2027-01-31T12:00:00Z +08:00", SUNDAY_NOON, "+08:00");
}

TEST(times_split_delays_get_a_warning)
{
	static const char *const cases[][2] = {
		{ "a 1h 30m, close", "write 1h30m" },	 { "a 1h 30m: close", "write 1h30m" },
		{ "a 1H 30M x", "write 1h30m" },	 { "a PT1H 30M", "write 1h30m" },
		{ "a 1h +30m x", "write 1h30m" },	 { "a 0h 30 min x", "write 30m" },
		{ "a 1 day 01:30:00", "write 1d1h30m" },
	};
	struct request request;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!request_parse(&request, cases[i][0], strlen(cases[i][0])) ||
		    !strstr(request.why, cases[i][1]))
			FAIL("%s: \"%s\" lacks \"%s\"", cases[i][0], request.why, cases[i][1]);
	}
}

TEST(times_refusals_name_the_real_cause)
{
	static const char *const cases[][2] = {
		{ "a 30 M", "months or minutes" },
		{ "a 1 month", "no fixed length" },
		{ "a P1M", "no fixed length" },
		{ "a PT1S1M", "bad delay 'PT1S1M'" },
		{ "a P1H", "ISO 8601" },
		{ "a 1:30", "colons" },
		{ "a 1h30 x", "a number and a unit" },
		{ "a 1h30 m", "a number and a unit" },
		{ "a 1h, 30m", "as in 1h30m" },
		{ "a 16000 weeks", "292 years" },
		{ "a \"10ms\"", "quotes" },
		{ "my order 10ms x", "a key is one word" },
		{ "a \033[1m5s\033[0m", "'?[1m5s?[0m': it holds a terminal's colour codes" },
		{ "#no space here", "comment" },
		{ "a,10ms,tea is ready", "bad separator" },
		{ "a,10ms,take 5", "bad separator" },
		{ "a;30 min;x", "bad separator" },
		{ "a, 10ms, tea", "bad separator" },
		{ "a, 10, tea", "bad separator" },
		{ "\"a\",\"10ms\",\"tea is ready\"", "bad separator" },
		{ "a|@2027-01-31 12:00:00Z|x", "bad separator" },
		{ "a,@2027-01-31 12:00:00Z", "bad separator" },
		{ "a,cancel", "bad separator" },
		{ "a @2027-01-31 12:00 CST", "abbreviation" },
		{ "a @2027-01-31 12:00 text", "must end with Z or an offset" },
		{ "a @2027-01-31 12:00 Zebra", "must end with Z or an offset" },
		{ "a @2027-01-31 12:00 -10 degrees", "in full, as in +08:00" },
		{ "a @2027-01-31 12:00 +530", "in full, as in +08:00" },
		{ "a @2027-01-31 12:00 UTC + 8 x", "opposite ways" },
		{ "a @2027-01-31 12:00 GMT +530", "opposite ways" },
		{ "a @2027-01-31T24:00:01Z", "no such time" },
		{ "a , 10ms , tea", "bad separator" },
		{ "a ,10ms", "bad separator" },
		{ "a @2027-01-31 12:00 UTC+8", "opposite ways" },
		{ "a @2027-01-31 12:00 GMT +08:00", "opposite ways" },
		{ "a @2027-01-31 2:00 PM UTC", "AM or PM" },
		{ "a @2027-01-31 14.30Z", "colon" },
		{ "a @2027-01-31 text", "needs a time of day" },
		{ "a @01/02/2027 12:00Z", "year first" },
		{ "a @1801396800", "bare number" },
		{ "a @2027-01-31T12:00+24:00", "offset from UTC" },
		{ "a @2027-13-01T12:00Z", "no such date" },
		{ "a @2027-366T12:00Z", "no such date" },
		{ "a @2027-W53-1T12:00Z", "no such date" },
		{ "a @2262-04-11T23:47:16.9Z", "2262" },
	};
	struct request request;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (request_parse(&request, cases[i][0], strlen(cases[i][0])) ||
		    !strstr(request.why, cases[i][1]))
			FAIL("%s: \"%s\" lacks \"%s\"", cases[i][0], request.why, cases[i][1]);
	}
}

static int64_t parse_whole(const char *(*take)(const char **, int64_t *), const char *text)
{
	const char *at = text;
	int64_t ns;

	if (take(&at, &ns) || *at)
		FAIL("'%s' does not parse", text);
	return ns;
}

TEST(times_parse_back_to_their_printed_precision)
{
	for (int i = 0; i < ROUNDS; i++) {
		/* Of every size, but short of where rounding up leaves the clock's range. */
		int64_t ns = test_random() % (TWHEEL_NEVER - DAY_NS) >> test_random() % 63;
		int64_t rounded_ns = parse_whole(take_duration, format_duration(ns).text);

		/* Half of the fourth digit, and the nanosecond that parsing may round up. */
		CHECK_LE(llabs(rounded_ns - ns), ns / 2000 + (ns >= 1000));
		CHECK_EQ(parse_whole(take_duration, format_exact_duration(ns).text), ns);
		CHECK_EQ(parse_whole(take_instant, format_instant(ns).text), ns - ns % TWHEEL_SEC);
	}
}

TEST(times_case_and_outer_spaces_change_nothing)
{
	static const char *const spaces[] = { "", " ", "\t ", "\u00a0", "\u3000\u202f" };

	for (int i = 0; i < ROUNDS; i++) {
		size_t which = test_random() % ARRAY_SIZE(spellings);
		char line[128];

		snprintf(line, sizeof(line), "%skey %s%s",
			 spaces[test_random() % ARRAY_SIZE(spaces)], spellings[which].text,
			 spaces[test_random() % ARRAY_SIZE(spaces)]);
		for (char *c = line; *c; c++)
			*c = (test_random() % 2 ? toupper : tolower)((unsigned char)*c);
		check_line(line, spellings[which].ns, "");
	}
}
