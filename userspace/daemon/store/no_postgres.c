// SPDX-License-Identifier: MIT
/* Takes the place of postgres/ in a build without libpq. */
#include "engine.h"

bool postgres_check_options(const struct store_options *options)
{
	return report("this twheeld was built without libpq, so it cannot use PostgreSQL");
}

struct store *postgres_open(const struct store_options *options)
{
	postgres_check_options(options);
	return NULL;
}

struct store *postgres_open_for_copy(const struct store_options *options, const struct store *from)
{
	return postgres_open(options);
}
