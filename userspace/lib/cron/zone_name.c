// SPDX-License-Identifier: MIT
/* Finds the zone that a person has typed: a name from the tz database in any case, or an offset. */

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "cron.h"
#include "text.h"
#include "zone.h"

/* A name may come from a network client, so the search is limited. Real names have fewer parts. */
#define MAX_DEPTH 5

#define ABBREVIATION(name, offset)                                                                 \
	"an abbreviation leaves daylight saving in doubt: write " name " to follow it, or " offset \
	" for winter time all year"

static int refuse(char *why, const char *name, const char *cause)
{
	twheel_text_refuse(why, "zone", name, "%s", cause);
	return -EINVAL;
}

/* Gives the part of @name that starts at @part the case that it has in its directory. */
static void match_case(const char *name, char *part)
{
	size_t length = strcspn(part, "/");
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *directory;

	snprintf(path, sizeof(path), "%s/%.*s", twheel_zone_directory(), (int)(part - name), name);
	directory = opendir(path);
	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		if (strlen(entry->d_name) == length && same_prefix(part, entry->d_name, length))
			memcpy(part, entry->d_name, length);
	}
	closedir(directory);
}

static int load_in_any_case(struct zone **zone, char *name)
{
	int error = twheel_zone_load(zone, name);
	char *part = name;

	if (error != -ENOENT || strstr(name, ".."))
		return error;
	for (char *space = name; (space = strchr(space, ' '));)
		*space = '_';
	for (int depth = 0; depth < MAX_DEPTH && *part; depth++) {
		match_case(name, part);
		part += strcspn(part, "/");
		part += strspn(part, "/");
	}
	return twheel_zone_load(zone, name);
}

static bool is_offset(const char *text, int *seconds)
{
	return take_utc_offset(&text, seconds) && !*text;
}

/* @name is normalized, and messages quote it as it was @typed. */
static int find_zone(struct zone **zone, char *name, const char *typed, char *why)
{
	int seconds, error;

	/* The database has these two, as winter time all year, which few who type them mean. */
	if (same_text(name, "EST"))
		return refuse(why, typed, ABBREVIATION("America/New_York", "-05:00"));
	if (same_text(name, "MST"))
		return refuse(why, typed, ABBREVIATION("America/Denver", "-07:00"));
	if (same_text(name, "Z"))
		return twheel_zone_fixed(zone, 0);
	if (is_offset(name, &seconds))
		return twheel_zone_fixed(zone, seconds);
	if (same_prefix(name, "UTC", 3) || same_prefix(name, "GMT", 3)) {
		const char *offset = name + 3 + strspn(name + 3, SPACES);

		if (!*offset || (is_offset(offset, &seconds) && !seconds))
			return twheel_zone_fixed(zone, 0);
		if (skip_one_of(&offset, "+-"))
			return refuse(
				why, typed,
				"POSIX and Java read its sign in opposite ways: write the offset alone, as +08:00 for a zone ahead of UTC");
	}

	error = load_in_any_case(zone, name);
	if (error == -EINVAL)
		return refuse(why, typed, "its file is not valid TZif");
	if (error == -EOPNOTSUPP)
		return refuse(why, typed,
			      "it counts leap seconds, and the system's clock does not");
	if (error == -ENOENT)
		return refuse(
			why, typed,
			"not in this system's tz database: write a name like America/Los_Angeles or an offset like +08:00, and no abbreviation");
	return error;
}

int twheel_cron_set_zone(struct twheel_cron *cron, const char *typed, char *why)
{
	struct zone *first = cron->zone;
	char *name;
	int error;

	if (!typed)
		return 0;
	name = strdup(typed);
	if (!name)
		return -ENOMEM;
	cron->zone = NULL;
	error = find_zone(&cron->zone, twheel_text_normalize(name), typed, why);
	/* Zones with the same rules are one copy, whatever their names. */
	if (!error && first && first != cron->zone)
		error = refuse(why, typed,
			       "the expression starts with another zone: give only one");
	cron->has_reversed_sign |= same_prefix(name, "Etc/GMT", 7) && name[7] && name[8] &&
				   name[8] != '0';
	twheel_zone_release(first);
	free(name);
	return error;
}
