// SPDX-License-Identifier: MIT
/* Takes the place of postgres/ in a build without libpq. */
#include "engine.h"

bool store_check_remote_options(const struct store_options *options)
{
	return report("this twheeld was built without libpq, so it cannot use PostgreSQL");
}

struct store *postgres_open(const struct store_options *options, const struct store *from)
{
	store_check_remote_options(options);
	return NULL;
}
