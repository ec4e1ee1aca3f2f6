/* SPDX-License-Identifier: MIT */
/* Durations and instants as text. */
#ifndef TWHEEL_CLI_TIMES_H
#define TWHEEL_CLI_TIMES_H

#include <stdint.h>

#define DURATION_SYNTAX "write a number and a unit (ns, us, ms, s, m, h or d), as in 250ms or 1.5s"
#define INSTANT_SYNTAX "write an RFC 3339 time, as in 2027-01-31T09:00:00Z"

struct time_text {
	char text[32];
};

/* These move *@at past what they read. They return NULL, or what is wrong. */
const char *take_duration(const char **at, int64_t *duration_ns);
const char *take_instant(const char **at, int64_t *realtime_ns);

/* Rounded, for people. */
struct time_text format_duration(int64_t duration_ns);

/* RFC 3339, in UTC and whole seconds. */
struct time_text format_instant(int64_t realtime_ns);

#endif
