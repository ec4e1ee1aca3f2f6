/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_TESTS_CRON_CHECK_H
#define TWHEEL_TESTS_CRON_CHECK_H

#include <twheel.h>

#include "../../support/harness.h"

int64_t instant(const char *text);
struct twheel_cron *parse(const char *expression, const char *zone);

/* @expected lists instants, and may end with "never". */
void check_firings(const char *expression, const char *zone, const char *after,
		   const char *expected);
void check_refused(const char *expression, const char *zone, const char *message);
void check_same(const char *expression, const char *other);

#endif
