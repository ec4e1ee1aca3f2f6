/* SPDX-License-Identifier: MIT */
/* A service with two clients. */
#ifndef TWHEELD_PAIR_H
#define TWHEELD_PAIR_H

#include "unit.h"

static struct service service;
static struct client alice, bob;
static struct db *db;

static inline void begin(void)
{
	db = rig_open();
	rig_start_service(&service, db);
	service_add_client(&service, &alice);
	service_add_client(&service, &bob);
}

static inline void end(void)
{
	service_remove_client(&alice);
	service_remove_client(&bob);
	service_release(&service);
	rig_discard(db);
}

static inline struct slice heard_by(struct client *client)
{
	struct slice heard = buffer_slice(&client->output.bytes);

	client->output.bytes.size = 0;
	return heard;
}

static inline void limit_timers(uint64_t max_timers)
{
	struct twheel_config config = { .max_timers = max_timers };

	CHECK_EQ(twheel_configure(db->timers, &config), 0);
}

#endif
