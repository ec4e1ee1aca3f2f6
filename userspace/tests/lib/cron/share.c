// SPDX-License-Identifier: MIT
/* Expressions share their zones' rules. */

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <twheel.h>
#include <unistd.h>

#include "../../../lib/cron/cron.h"
#include "../../../lib/cron/zone.h"
#include "../../support/harness.h"

#define HOUR (3600 * TWHEEL_SEC)

static struct twheel_cron *noon_in(const char *zone)
{
	struct twheel_cron *cron;

	CHECK_EQ(twheel_cron_parse(&cron, "0 12 * * *", zone, NULL, 0), 0);
	return cron;
}

TEST(zone_has_one_copy_while_it_has_users)
{
	struct twheel_cron *first = noon_in("Asia/Tokyo"), *alias = noon_in("Asia//Tokyo");
	struct twheel_cron *other = noon_in("Europe/Berlin");

	CHECK(first->zone == alias->zone && first->zone != other->zone);
	CHECK_EQ(first->zone->users, 2);
	twheel_cron_free(first);
	CHECK_EQ(alias->zone->users, 1);
	CHECK_EQ(twheel_cron_next(alias, 0), 3 * HOUR);
	twheel_cron_free(alias);
	twheel_cron_free(other);
}

TEST(zone_is_read_anew_by_each_parse)
{
	char directory[] = "/tmp/twheel-zones-XXXXXX";
	struct twheel_cron *before, *after;

	CHECK(mkdtemp(directory) && !chdir(directory));
	setenv("TZDIR", directory, 1);
	/* These two differ in nothing but the offset. */
	CHECK(!symlink("/usr/share/zoneinfo/Etc/GMT-1", "Here"));
	before = noon_in("Here");
	CHECK(!unlink("Here") && !symlink("/usr/share/zoneinfo/Etc/GMT-2", "Here"));
	after = noon_in("Here");
	CHECK(!unlink("Here") && !rmdir(directory));

	CHECK_EQ(twheel_cron_next(before, 0), 11 * HOUR);
	CHECK_EQ(twheel_cron_next(after, 0), 10 * HOUR);
	twheel_cron_free(before);
	twheel_cron_free(after);
}

static atomic_bool stop;

static void *churn(void *unused)
{
	while (!stop) {
		struct twheel_cron *cron = noon_in("Asia/Tokyo");

		CHECK_EQ(twheel_cron_next(cron, 0), 3 * HOUR);
		twheel_cron_free(cron);
	}
	return NULL;
}

TEST(zone_is_shared_across_threads_and_forks)
{
	struct twheel_cron *last;
	pthread_t threads[2];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, churn, NULL), 0);
	for (int i = 0; i < 100; i++) {
		/* The sanitizers' allocators may be left locked by a fork. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
		int status;

		if (!fork())
			_exit(twheel_cron_next(noon_in("Asia/Tokyo"), 0) != 3 * HOUR);
		CHECK(wait(&status) > 0 && !status);
#endif
		twheel_cron_free(noon_in("Asia/Tokyo"));
	}
	stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	last = noon_in("Asia/Tokyo");
	CHECK_EQ(last->zone->users, 1);
	twheel_cron_free(last);
}
