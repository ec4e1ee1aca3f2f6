// SPDX-License-Identifier: MIT
/* What is ambiguous is refused, and doing as the message says gives an expression that works. */

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

TEST(cron_advice_leads_to_what_works)
{
	/* What was typed, the advice, and the result of taking it. */
	static const char *const cases[][3] = {
		{ "*/90 * * * *", "write 0 for once each hour", "0 * * * *" },
		{ "*/61 * * * *", "a step is 1 to 60", "*/60 * * * *" },
		{ "*/0 * * * *", "a step is 1 to 60", "*/1 * * * *" },
		{ "5,10-20/90 * * * *", "a step is 1 to 60", "5,10-20/60 * * * *" },
		{ "*/90 * * * * *", "write 0 for once each minute", "0 * * * * *" },
		{ "0 0/60 * * * ?", "a step is 1 to 59", "0 0/59 * * * ?" },
		{ "0 */25 * * *", "write 0 for once each day", "0 0 * * *" },
		{ "0 0 */32 * *", "write 1 for once each month", "0 0 1 * *" },
		{ "0 0 1 */13 *", "write 1 for once each year", "0 0 1 1 *" },
		{ "0 0 * * */8", "write SUN for once each week", "0 0 * * SUN" },
		{ "0 0 0 ? * */14", "write SUN for once each week", "0 0 0 ? * SUN" },
		{ "0 0 0 1 1 ? */0", "a step is 1 to 99999", "0 0 0 1 1 ? */99999" },
		{ "0 9 ? * 1", "write '*'", "0 9 * * 1" },
		{ "0 9 L * ?", "write '*'", "0 9 L * *" },
		{ "0 0 9 ? * 0", "values are SUN to SAT", "0 0 9 ? * SUN" },
		{ "0 0 9 ? * 0 *", "values are 1 to 7", "0 0 9 ? * 7 *" },
		{ "0 9 * * L", "values are 0 to 7", "0 9 * * 7" },
		{ "0 0 9 13 * 5", "make one of them '*'", "0 0 9 * * 5" },
		{ "0 0 9 * * 1-5 2027", "must be '?'", "0 0 9 ? * 1-5 2027" },
		{ "0 0 9 ? * ?", "must be '?'", "0 0 9 ? * *" },
		{ "0 9 1-5W * *", "write L, L-3, LW or 15W", "0 9 L,L-3,LW,15W * *" },
		{ "0 9 L-31 * *", "is 0 to 30", "0 9 L-0,L-30 * *" },
		{ "0 9 * * 1-5L", "write FRIL or FRI#3", "0 9 * * FRIL,FRI#3" },
		{ "0 0 9 ? * 1-5#2", "write FRIL or FRI#3", "0 0 9 ? * FRIL,FRI#3" },
		{ "0 9 * * 1#6", "is 1 to 5", "0 9 * * 1#5" },
		{ "0 12 * * ? *", "6 fields are SECOND", "0 0 12 * * ? *" },
		{ "@reboot", "@yearly", "@yearly" },
		{ "TZ=EST @daily", "America/New_York", "TZ=America/New_York @daily" },
		{ "TZ=EST @daily", "-05:00", "TZ=-05:00 @daily" },
		{ "TZ=MST @daily", "America/Denver", "TZ=America/Denver @daily" },
		{ "TZ=MST @daily", "-07:00", "TZ=-07:00 @daily" },
		{ "TZ=PST @daily", "America/Los_Angeles", "TZ=America/Los_Angeles @daily" },
		{ "TZ=UTC+8 @daily", "+08:00", "TZ=+08:00 @daily" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		check_refused(cases[i][0], NULL, cases[i][1]);
		twheel_cron_free(parse(cases[i][2], NULL));
	}
}

TEST(cron_days_that_spring_and_quartz_read_differently_are_refused)
{
	check_refused("0 0 9 ? * 1-5", NULL,
		      "Quartz reads Sunday-Thursday and Spring Monday-Friday:");
	check_refused("0 0 8 ? * 5#2", NULL, "Quartz reads Thursday#2 and Spring Friday#2:");
	check_refused("0 0 8 ? * 6L", NULL, "Quartz reads FridayL and Spring SaturdayL:");
	check_refused("0 0 9 ? * MON/2", NULL,
		      "reads Monday,Wednesday,Friday and Spring Sunday,Monday,Wednesday,Friday:");
	check_refused(
		"0 0 9 ? * 1#1,2#1,3#1,4#1,5#1,1#2,2#2,3#2,4#2,5#2,1L", NULL,
		"...: write those names, or add the year * for Quartz, or put * for ? for Spring");
	check_same("0 /30 9 ? * 1-5", "0,30 9 * * SUN-THU"); /* Spring has no /30 */
	check_same("0 0 9 ? * 1-7", "0 9 * * *");
	check_same("0 0 9 ? * MON-FRI/2", "0 9 * * 1,3,5");
}

/* Returns whether it was ambiguous. */
static bool check_days(const char *days)
{
	char typed[64], quartz[80], spring[80], named[80], names[2][64], why[256];
	struct twheel_cron *cron;

	snprintf(typed, sizeof(typed), "0 0 9 ? * %s", days);
	snprintf(quartz, sizeof(quartz), "%s *", typed);
	snprintf(spring, sizeof(spring), "0 0 9 * * %s", days);
	if (!twheel_cron_parse(&cron, typed, NULL, why, sizeof(why))) {
		twheel_cron_free(cron);
		check_same(typed, quartz);
		check_same(typed, spring);
		return false;
	}
	CHECK_EQ(sscanf(strchr(why, ':'), ": Quartz reads %63s and Spring %63[^:]", names[0],
			names[1]),
		 2);
	CHECK(strcmp(names[0], names[1]) != 0);
	for (int i = 0; i < 2; i++) {
		snprintf(named, sizeof(named), "0 0 9 ? * %s", names[i]);
		check_same(named, i ? spring : quartz);
	}
	return true;
}

TEST(cron_both_readings_of_the_days_can_be_typed_as_shown)
{
	static const char *const days[] = { "1", "2", "5", "7", "SUN", "MON", "FRI", "SAT" };
	static const char *const forms[] = { "%s",    "%sL",   "%s#2",	  "%s/2",    "%s/3",
					     "%s-%s", "%s,%s", "%s-%s/2", "%s#1,%sL" };
	int ambiguous = 0, all = 0;
	char text[32];

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(days) * ARRAY_SIZE(days); j++, all++) {
			snprintf(text, sizeof(text), forms[i], days[j / ARRAY_SIZE(days)],
				 days[j % ARRAY_SIZE(days)]);
			ambiguous += check_days(text);
		}
	}
	CHECK(ambiguous > 0 && ambiguous < all);
}
