/* SPDX-License-Identifier: MIT */
/* Reads and prints durations and instants. An instant is a date and time on the wall clock. */
#ifndef TWHEEL_CLI_TIMES_H
#define TWHEEL_CLI_TIMES_H

#include <stdint.h>
#include <twheel.h>

#define MINUTE_NS (60 * TWHEEL_SEC)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)

#define DURATION_SYNTAX "write a number and a unit (ns, us, ms, s, m, h or d), as in 1.5s or 1h30m"
#define INSTANT_SYNTAX \
	"write an ISO 8601 or RFC 3339 time with Z or an offset, as in 2027-01-31T14:00:00Z or 2027-01-31T14:00+05:30"

struct time_text {
	char text[48];
};

/* These move *@at past what they read. They return NULL, or what is wrong. */
const char *take_duration(const char **at, int64_t *duration_ns);
const char *take_instant(const char **at, int64_t *realtime_ns);

/* Like take_duration(), but also reads parts after spaces, as in "1h 30m" or "1 hour and 5 min". */
const char *take_spaced_duration(const char **at, int64_t *duration_ns);

/* Returns @unit_ns times 0.@digits. It rounds up, so that a deadline is never early. */
int64_t fraction_of(int64_t unit_ns, const char *digits);

/* Rounds to four digits and one unit, as in 1.5h. */
struct time_text format_duration(int64_t duration_ns);

/* Uses as many units as are needed, as in 1h30m. */
struct time_text format_exact_duration(int64_t duration_ns);

/* Writes RFC 3339, in UTC and whole seconds. @realtime_ns must not be negative. */
struct time_text format_instant(int64_t realtime_ns);

#endif
