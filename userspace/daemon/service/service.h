/* SPDX-License-Identifier: MIT */
/*
 * Runs clients' commands in groups that share a commit. It works on buffers, not sockets.
 *
 * No reply is sent before the commit. If that fails, each client in the group is rolled back to
 * where it joined, and its commands run again with one commit each. So only a command that fails by
 * itself gets an error, and no client hears of a change that was undone.
 */
#ifndef TWHEELD_SERVICE_H
#define TWHEELD_SERVICE_H

#include "../client/client.h"

struct service {
	struct shared_state shared;

	/* Called, with everything committed, for a client that has output or a new state. */
	void (*update)(struct client *client);

	LIST_HEAD(, client) group;
	int64_t failure_logged_ns;
	size_t peak; /* the most bytes in use since memory was last given back */
	struct request request;
};

/* The caller must first set @update, and the fields of @shared from @db to @max_clients. */
void service_init(struct service *service);
void service_release(struct service *service);

/* Handles expired timers. */
void service_expire(struct service *service);

/* Runs a share of each runnable client's commands, and does a step of the backlog. */
void service_run(struct service *service);

/* Makes every schedule read its time zone's rules again. */
void service_review_schedules(struct service *service);

/* Returns whether service_run() has more to do without new input. */
bool service_is_busy(const struct service *service);

void service_add_client(struct service *service, struct client *client);
void service_remove_client(struct client *client);

static inline struct service *service_of(const struct client *client)
{
	return container_of(client->shared, struct service, shared);
}

#endif
