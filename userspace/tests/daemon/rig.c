// SPDX-License-Identifier: MIT
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char directory[32] = "/dev/shm/twheeld-XXXXXX";

static void remove_store(void)
{
	char path[64];

	snprintf(path, sizeof(path), "%s/twheeld.db", directory);
	unlink(path);
	snprintf(path, sizeof(path), "%s/twheeld.db-wal", directory);
	unlink(path);
	rmdir(directory);
}

struct db *rig_open(void)
{
	struct db *db;

	if (strstr(directory, "XXXXXX") && (!mkdtemp(directory) || atexit(remove_store)))
		abort();
	db = db_open(&(struct store_options){ .directory = directory });
	if (!db)
		abort();
	return db;
}

struct db *rig_reopen(struct db *db)
{
	db_close(db);
	return rig_open();
}

void rig_discard(struct db *db)
{
	db_close(db);
	remove_store();
}

static void ignore_update(struct client *client)
{
}

void rig_start_service(struct service *service, struct db *db)
{
	*service = (struct service){ .hub.db = db, .update = ignore_update };
	service_init(service);
}

void rig_send(struct client *client, struct slice bytes)
{
	buffer_append(&client->input, bytes.data, bytes.size);
	client_wake(client);
}

void rig_settle(struct service *service)
{
	do {
		service_run(service);
	} while (service_is_busy(service));
}
