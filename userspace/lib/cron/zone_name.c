// SPDX-License-Identifier: MIT
/* Zones as people name them: a name of the tz database in any case, or an offset from UTC. */

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cron.h"
#include "zone.h"

/* A name may come from a network client, so these limit the search. Real names are far shorter. */
#define MAX_NAME 64
#define MAX_DEPTH 5

#define ABBREVIATION(name, offset)                                                                 \
	"an abbreviation leaves daylight saving in doubt: write " name " to follow it, or " offset \
	" for winter time all year"

static bool is_named(const char *text, const char *name)
{
	return same_prefix(text, name, strlen(name) + 1);
}

static int refuse(struct why why, const char *name, const char *cause)
{
	twheel_text_error(why, "zone", (struct word){ name, strlen(name) }, cause);
	return -EINVAL;
}

/* Gives @part, which is within @name, the case that it has in its directory. */
static bool match_case(const char *name, char *part, size_t length)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *directory;
	bool found = false;

	snprintf(path, sizeof(path), "%s/%.*s", twheel_zone_directory(), (int)(part - name), name);
	directory = opendir(path);
	if (!directory)
		return false;
	while (!found && (entry = readdir(directory))) {
		found = strlen(entry->d_name) == length && same_prefix(part, entry->d_name, length);
		if (found)
			memcpy(part, entry->d_name, length);
	}
	closedir(directory);
	return found;
}

static int load(struct zone **zone, const char *name, struct why why)
{
	int error = twheel_zone_load(zone, name);

	if (error == -EINVAL)
		return refuse(why, name, "its file is not valid TZif");
	if (error == -EOPNOTSUPP)
		return refuse(why, name, "it counts leap seconds, and the system's clock does not");
	return error;
}

static int load_in_any_case(struct zone **zone, const char *typed, struct why why)
{
	char name[MAX_NAME], *part = name;

	if (snprintf(name, sizeof(name), "%s", typed) >= MAX_NAME || strstr(name, ".."))
		return -ENOENT;
	for (char *space; (space = strchr(name, ' '));)
		*space = '_';
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		size_t length = strcspn(part, "/");

		if (!match_case(name, part, length))
			break;
		if (!part[length])
			return load(zone, name, why);
		part += length + 1;
	}
	return -ENOENT;
}

/* +8, +08, +0800, +8:00 or +08:00. */
static bool read_offset(const char *text, int *seconds)
{
	int sign = *text == '-' ? -1 : 1;

	if (!skip_one_of(&text, "+-") || !take_unsigned_offset(&text, seconds))
		return false;
	*seconds *= sign;
	return !*text;
}

static int make_fixed_zone(struct zone **zone, int seconds)
{
	struct zone *fresh;

	if (!seconds)
		return 0;
	fresh = calloc(1, sizeof(*fresh));
	if (!fresh)
		return -ENOMEM;
	fresh->first_offset = seconds;
	return twheel_zone_share(zone, fresh);
}

/* For a name that matches no file exactly: UTC, an offset, or a name in another case. */
static int find_by_spelling(struct zone **zone, const char *name, struct why why)
{
	bool universal = same_prefix(name, "UTC", 3) || same_prefix(name, "GMT", 3);
	const char *offset = universal ? name + 3 + strspn(name + 3, SPACES) : "";
	int seconds;

	if (is_named(name, "Z") || (universal && !*offset) ||
	    (read_offset(offset, &seconds) && !seconds))
		return 0;
	if (*offset == '+' || *offset == '-')
		return refuse(
			why, name,
			"POSIX and Java read its sign in opposite ways: write the offset alone, as +08:00 for a zone ahead of UTC");
	if (read_offset(name, &seconds))
		return make_fixed_zone(zone, seconds);
	return load_in_any_case(zone, name, why);
}

static int find_zone(struct zone **zone, const char *name, const char *normalized, struct why why)
{
	int error;

	/* The database has these two, as winter time all year, which few who type them mean. */
	if (is_named(normalized, "EST"))
		return refuse(why, name, ABBREVIATION("America/New_York", "-05:00"));
	if (is_named(normalized, "MST"))
		return refuse(why, name, ABBREVIATION("America/Denver", "-07:00"));
	error = load(zone, name, why);
	if (error == -ENOENT)
		error = find_by_spelling(zone, normalized, why);
	if (error == -ENOENT)
		return refuse(
			why, name,
			"not in this system's tz database: write a name like America/Los_Angeles or an offset like +08:00, and no abbreviation");
	return error;
}

int twheel_cron_set_zone(struct twheel_cron *cron, const char *name, struct why why)
{
	char *normalized;
	int error;

	/* UTC works where there is no database. */
	if (!strcmp(name, "UTC"))
		return 0;
	normalized = twheel_text_normalize(name);
	if (!normalized)
		return -ENOMEM;
	error = find_zone(&cron->zone, name, normalized, why);
	cron->has_reversed_sign = same_prefix(normalized, "Etc/GMT", 7) && normalized[7] &&
				  normalized[8] && normalized[8] != '0';
	free(normalized);
	return error;
}
