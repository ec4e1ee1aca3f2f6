/* SPDX-License-Identifier: MIT */
/* The daemon without its sockets, on a store in a temporary directory. */
#ifndef TWHEELD_RIG_H
#define TWHEELD_RIG_H

#include "../../daemon/service/service.h"

/* The store is removed when the process exits. These abort if they fail. */
struct db *rig_open(void);
struct db *rig_reopen(struct db *db);

/* Closes @db and deletes its store. */
void rig_discard(struct db *db);

void rig_start_service(struct service *service, struct db *db);
void rig_send(struct client *client, struct slice bytes);

/* Runs the service until it waits. */
void rig_settle(struct service *service);

#endif
