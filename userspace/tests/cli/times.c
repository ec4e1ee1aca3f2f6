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
	check_line("a 0 min", 0, "");
	check_line("a 0 hours close", 0, "close");
	check_line("a 0 close", 0, "close");
	check_line("a 1s 0 errors", TWHEEL_SEC, "0 errors");
	check_line("shard,0x1,7 1s", TWHEEL_SEC, "");
	check_line("a 1s 5 days left", TWHEEL_SEC, "5 days left");
	check_line("a 1s 2nd try", TWHEEL_SEC, "2nd try");
	check_line("a 1d 09:00 meeting", DAY_NS, "09:00 meeting");
	check_line("a 1s 12:00:05 started", TWHEEL_SEC, "12:00:05 started");
	check_line("a @2027-01-31 12:00 UTC - lunch", SUNDAY_NOON, "- lunch");
	check_line("a 0s 12:00:05 started", 0, "12:00:05 started");
	check_line("a @2027-01-31 12:00 UTC +15551234567", SUNDAY_NOON, "+15551234567");
	check_line("a 1s + more", TWHEEL_SEC, "+ more");
	check_line("a 1s P1 incident", TWHEEL_SEC, "P1 incident");
	check_line("a 1s and so on", TWHEEL_SEC, "and so on");
	check_line("host,5m 1s a,b", TWHEEL_SEC, "a,b");
	check_line("a @2027-01-31T12:00:00Z UTC", SUNDAY_NOON, "UTC");
	check_line("a @2027-01-31T12:00:00Z +08:00", SUNDAY_NOON, "+08:00");
}

static const char *refusal(const char *line, const char *cause)
{
	static struct request request;

	if (request_parse(&request, line, strlen(line)) || !strstr(request.why, cause))
		FAIL("%s: \"%s\" lacks \"%s\"", line, request.why, cause);
	return request.why;
}

TEST(times_a_split_delay_is_refused_and_the_advice_works)
{
	static const struct {
		const char *delay, *advice;
		int minutes;
	} cases[] = {
		{ "1h 30m", "1h30m", 90 },
		{ "1h 30m,", "1h30m", 90 },
		{ "1H 30M", "1h30m", 90 },
		{ "PT1H 30M", "1h30m", 90 },
		{ "1h +30m", "1h30m", 90 },
		{ "1h + 30m", "1h30m", 90 },
		{ "1 hour & 30 minutes", "1h30m", 90 },
		{ "1h 30m?", "1h30m", 90 },
		{ "P1D PT1H", "1d1h", 1500 },
		{ "30m 1h", "1h30m", 90 },
		{ "1 hour and 30 minutes", "1h30m", 90 },
		{ "1 hour 90 minutes", "2h30m", 150 },
		{ "1 hour 0 minutes", "1h", 60 },
		{ "0h 30 min", "30m", 30 },
		{ "0 hours 30 minutes", "30m", 30 },
		{ "0 days 0 hours 30 minutes", "30m", 30 },
		{ "0 years 0 months 30 minutes", "30m", 30 },
		{ "0 30m", "30m", 30 },
		{ "0 hours 0 minutes", "0s", 0 },
		{ "1 day 01:30:00", "1d1h30m", 1530 },
		{ "0 days 00:30:00", "30m", 30 },
	};
	char line[128], text[64];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(line, sizeof(line), "order %s close", cases[i].delay);
		snprintf(text, sizeof(text), "write %s,", cases[i].advice);
		refusal(line, text);
		snprintf(line, sizeof(line), "order %s close", cases[i].advice);
		check_line(line, cases[i].minutes * MINUTE_NS, "close");
	}
	refusal("order 1h 30m close", "or start it with another word");
	check_line("order 1h in 30m close", HOUR_NS, "in 30m close");
}

TEST(times_other_advice_works)
{
	/* What was typed, an example that the message gives, and that example in a line. */
	static const char *const cases[][3] = {
		{ "a 5", "1.5s", "a 1.5s" },
		{ "a 1:30", "1h30m", "a 1h30m" },
		{ "a 30 M", "min", "a 30 min" },
		{ "a 1 month", "30d", "a 30d" },
		{ "a P1H", "P1DT12H", "a P1DT12H" },
		{ "a @tomorrow", "2027-01-31T14:00:00Z", "a @2027-01-31T14:00:00Z" },
		{ "a @2027-01-31 2:00 PM", "2027-01-31T14:00+05:30", "a @2027-01-31T14:00+05:30" },
		{ "a @2027-01-31 14.30Z", "14:30", "a @2027-01-31 14:30Z" },
		{ "a @2027-01-31 12:00 UTC+8 x", "+08:00", "a @2027-01-31 12:00 +08:00 x" },
		{ "a,10ms,wait 5m", "with spaces", "a 10ms wait 5m" },
	};
	struct request request;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		refusal(cases[i][0], cases[i][1]);
		CHECK(request_parse(&request, cases[i][2], strlen(cases[i][2])));
	}
}

TEST(times_refusals_name_the_cause)
{
	static const char *const cases[][2] = {
		{ "a 30 M", "months or minutes" },
		{ "a P1M", "no fixed length" },
		{ "a 16000 weeks", "292 years" },
		{ "a \033[1m5s\033[0m", "'a ?[1m5s?[0m'" },
		{ "a,10ms,wait 5m", "do not separate" },
		{ "a,0,wait 5m", "do not separate" },
		{ "a;30 min;x", "do not separate" },
		{ "a|cancel|x 1s", "do not separate" },
		{ "\"a\",\"10ms\",\"wait 5m\"", "do not separate" },
		{ "a,@2027-01-31 12:00:00Z", "do not separate" },
		{ "a @2027-01-31 12:00 UTC + 8 x", "opposite ways" },
		{ "a @2027-01-31 12:00 GMT +530", "opposite ways" },
		{ "a @2027-01-31 12:00 GMT +08:00", "opposite ways" },
		{ "a @2027-01-31T24:00:01Z", "no such time" },
		{ "a @2027-13-01T12:00Z", "no such date" },
		{ "a @2027-00-10T12:00Z", "no such date" },
		{ "a @2027-01-00T12:00Z", "no such date" },
		{ "a @0001-W00-1T12:00Z", "no such date" },
		{ "a @2027-366T12:00Z", "no such date" },
		{ "a @2027-W53-1T12:00Z", "no such date" },
		{ "a @2262-04-11T23:47:16.9Z", "2262" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		refusal(cases[i][0], cases[i][1]);
}

TEST(times_any_other_refusal_shows_the_line_and_the_form)
{
	static const char *const lines[] = {
		"a PT1S1M",
		"a 1h30 x",
		"a 1h30 m",
		"a 1h, 30m",
		"a 0 hours, 30 minutes",
		"a 0,5s",
		"a \"10ms\"",
		"my order 10ms x",
		"#no space here",
		"a,10ms,take 5",
		"a, 10ms, tea",
		"a , 10ms , tea",
		"a ,10ms",
		"a,cancel",
		"a @2027-01-31 12:00 CST",
		"a @2027-01-31 12:00 text",
		"a @2027-01-31 12:00 Zebra",
		"a @2027-01-31 12:00 UTCx",
		"a @2027-01-31 12:00 -10 degrees",
		"a @2027-01-31 12:00 +530",
		"a @2027-01-31 2:00 PM UTC",
		"a @2027-01-31 text",
		"a @01/02/2027 12:00Z",
		"a @1801396800",
		"a @2027-01-31T12:00+24:00",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		CHECK(strstr(refusal(lines[i], lines[i]), "KEY DELAY [TEXT], KEY @TIME [TEXT] or"));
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
