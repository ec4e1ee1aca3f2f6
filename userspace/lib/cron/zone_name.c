// SPDX-License-Identifier: MIT
/* Zones as people name them: a name of the tz database in any case, or an offset from UTC. */

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calendar.h"
#include "zone.h"
#include "zone_name.h"

/* These bound the search that a client's name can start. No real name comes near. */
#define MAX_NAME 64
#define MAX_DEPTH 5

#define EITHER_SIGN "POSIX and Java read its sign in opposite ways: "

static bool is_named(const char *text, const char *name)
{
	return starts_alike(text, name, strlen(name) + 1);
}

static int refuse(struct why why, const char *name, const char *cause)
{
	twheel_text_blame(why, "zone", (struct word){ name, strlen(name) }, cause);
	return -EINVAL;
}

/* Gives @part, which is within @name, the case that it has in its directory. */
static bool respell_part(const char *name, char *part, size_t length)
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
		found = strlen(entry->d_name) == length &&
			starts_alike(part, entry->d_name, length);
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

		if (!respell_part(name, part, length))
			break;
		if (!part[length])
			return load(zone, name, why);
		part += length + 1;
	}
	return -ENOENT;
}

/* +8, +08, +0800, +8:00 or +08:00. */
static bool read_offset(const char *text, int *minutes)
{
	const char *digits = text + 1;
	size_t count;
	int hours;

	if (*text != '+' && *text != '-')
		return false;
	count = strspn(digits, DIGITS);
	if (count < 1 || count > 4 || count == 3)
		return false;
	hours = count == 1 ? digits[0] - '0' : (digits[0] - '0') * 10 + digits[1] - '0';
	digits += count == 1 ? 1 : 2;
	*minutes = 0;
	if (*digits) {
		digits += *digits == ':';
		if (strspn(digits, DIGITS) != 2 || digits[2])
			return false;
		*minutes = (digits[0] - '0') * 10 + digits[1] - '0';
	}
	if (hours > 23 || *minutes > 59)
		return false;
	*minutes = (hours * 60 + *minutes) * (*text == '-' ? -1 : 1);
	return true;
}

static int fix_offset(struct zone **zone, int minutes)
{
	struct zone *fresh;

	if (!minutes)
		return 0;
	fresh = calloc(1, sizeof(*fresh));
	if (!fresh)
		return -ENOMEM;
	fresh->first_offset = minutes * MINUTE_S;
	return twheel_zone_share(zone, fresh);
}

static int refuse_either_sign(struct why why, const char *name, int minutes)
{
	char cause[160];

	snprintf(cause, sizeof(cause),
		 EITHER_SIGN "write %c%02d:%02d for a zone %s UTC, or a name like Europe/Berlin",
		 minutes < 0 ? '-' : '+', abs(minutes) / 60, abs(minutes) % 60,
		 minutes < 0 ? "behind" : "ahead of");
	return refuse(why, name, cause);
}

/* For a name that is no file's. */
static int interpret(struct zone **zone, const char *name, struct why why)
{
	const char *bare = name + (*name == '('); /* as Windows shows it */
	bool universal = starts_alike(bare, "UTC", 3) || starts_alike(bare, "GMT", 3);
	const char *offset = universal ? bare + 3 + strspn(bare + 3, SPACES) : "";
	size_t length = strlen(name);
	int minutes, error;

	if (is_named(name, "Z") || (universal && bare == name && !*offset))
		return 0;
	if (bare == name && read_offset(offset, &minutes))
		return minutes ? refuse_either_sign(why, name, minutes) : 0;
	if (*offset == '+' || *offset == '-')
		return refuse(why, name,
			      EITHER_SIGN
			      "write the offset alone, as +05:30 for a zone ahead of UTC");
	if (read_offset(name, &minutes))
		return fix_offset(zone, minutes);
	if (*name == '+' || *name == '-' || is_digit(*name))
		return refuse(why, name, "an offset is like +08:00 or -03:30, and under 24 hours");

	error = load_in_any_case(zone, name, why);
	if (error == -ENOENT && (length == 3 || length == 4) && upper(name[length - 1]) == 'T')
		return refuse(
			why, name,
			"an abbreviation can stand for several zones: write a name like America/Chicago, or an offset like +08:00");
	return error;
}

static enum cron_zone_trap find_trap(const char *name)
{
	if (starts_alike(name, "Etc/GMT", 7) && name[7] && name[8] && name[8] != '0')
		return CRON_ZONE_SIGN_REVERSED;
	if (is_named(name, "EST") || is_named(name, "MST"))
		return CRON_ZONE_WINTER_ALL_YEAR;
	return CRON_ZONE_PLAIN;
}

int twheel_cron_set_zone(struct twheel_cron *cron, const char *name, struct why why)
{
	char *tidy;
	int error;

	/* UTC works where there is no database. */
	if (!strcmp(name, "UTC"))
		return 0;
	tidy = twheel_text_tidy(name);
	if (!tidy)
		return -ENOMEM;
	error = load(&cron->zone, name, why);
	if (error == -ENOENT)
		error = interpret(&cron->zone, tidy, why);
	cron->zone_trap = find_trap(tidy);
	free(tidy);

	if (error == -ENOENT)
		return refuse(
			why, name,
			"not in this system's tz database, whose names are like Europe/Berlin");
	return error;
}
