// SPDX-License-Identifier: MIT
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char directory[32] = "/dev/shm/twheeld-XXXXXX";
static char name[32]; /* of the store in PostgreSQL */
static int discarded;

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
	struct store_options options = { .directory = directory,
					 .url = getenv("TWHEEL_STORE"),
					 .name = name };
	struct db *db;

	snprintf(name, sizeof(name), "rig-%d-%d", getpid(), discarded);
	if (strstr(directory, "XXXXXX") && (!mkdtemp(directory) || atexit(remove_store)))
		abort();
	db = db_open(&options);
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
	discarded++;
}

static void ignore_update(struct client *client)
{
}

void rig_start_service(struct service *service, struct db *db)
{
	*service = (struct service){ .shared.db = db, .update = ignore_update };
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
