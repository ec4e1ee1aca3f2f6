/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_ZONE_NAME_H
#define TWHEEL_ZONE_NAME_H

#include "cron.h"
#include "text.h"

/* Finds the zone that a person means by @name. With -EINVAL, @why says what is wrong. */
int twheel_cron_set_zone(struct twheel_cron *cron, const char *name, struct why why);

#endif
