// SPDX-License-Identifier: MIT
/* Reads a zone's file, in the TZif format of tzfile(5). */

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zone.h"

#define DEFAULT_TZDIR "/usr/share/zoneinfo"
#define MAX_FILE_SIZE (1 << 20)
#define MAX_FOOTER_SIZE 256
#define HEADER_SIZE 44
#define TYPE_SIZE 6

/* A block is a header and its data. From version 2 on, a second block has 64-bit times. */
struct block {
	const uint8_t *times, *type_indices, *types, *end;
	size_t time_size, time_count, type_count, leap_count;
};

static int64_t big_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = bytes[0] & 0x80 ? UINT64_MAX : 0;

	while (size--)
		value = value << 8 | *bytes++;
	return value;
}

static bool find_block(struct block *block, const uint8_t *at, const uint8_t *end, size_t time_size)
{
	enum {
		UT_FLAGS,
		STANDARD_FLAGS,
		LEAPS,
		TIMES,
		TYPES,
		CHARACTERS,
		COUNTS
	};
	uint64_t count[COUNTS], size;

	if (end - at < HEADER_SIZE || memcmp(at, "TZif", 4) != 0)
		return false;
	at += HEADER_SIZE - COUNTS * 4;
	for (int i = 0; i < COUNTS; i++, at += 4)
		count[i] = (uint32_t)big_endian(at, 4);
	size = count[TIMES] * (time_size + 1) + count[TYPES] * TYPE_SIZE + count[CHARACTERS] +
	       count[LEAPS] * (time_size + 4) + count[STANDARD_FLAGS] + count[UT_FLAGS];
	if (size > (uint64_t)(end - at) || !count[TYPES])
		return false;

	block->time_size = time_size;
	block->time_count = count[TIMES];
	block->type_count = count[TYPES];
	block->leap_count = count[LEAPS];
	block->times = at;
	block->type_indices = at + block->time_count * time_size;
	block->types = block->type_indices + block->time_count;
	block->end = at + size;
	return true;
}

static bool read_offset(const struct block *block, size_t type, int *offset)
{
	if (type >= block->type_count)
		return false;
	*offset = big_endian(block->types + type * TYPE_SIZE, 4);
	return *offset >= -ZONE_MAX_OFFSET && *offset <= ZONE_MAX_OFFSET;
}

static bool read_changes(struct zone *zone, const struct block *block)
{
	if (!read_offset(block, 0, &zone->first_offset))
		return false;
	zone->count = block->time_count;
	zone->rule.standard = zone->first_offset;
	for (size_t i = 0; i < zone->count; i++) {
		struct zone_change *change = &zone->changes[i];

		change->time = big_endian(block->times + i * block->time_size, block->time_size);
		if (!read_offset(block, block->type_indices[i], &change->offset) ||
		    (i && change->time <= change[-1].time))
			return false;
		/* The last offset lasts for ever, unless the footer has a rule. */
		zone->rule.standard = change->offset;
	}
	return true;
}

/* The footer is a TZ string, or nothing, between two newlines. */
static bool read_footer(struct zone *zone, const uint8_t *at, const uint8_t *end)
{
	char text[MAX_FOOTER_SIZE] = "";

	if (at == end || *at++ != '\n')
		return false;
	end = memchr(at, '\n', end - at);
	if (!end || end - at >= MAX_FOOTER_SIZE)
		return false;
	memcpy(text, at, end - at);
	return !*text || twheel_zone_rule_parse(&zone->rule, text);
}

int twheel_zone_parse(struct zone **result, const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;
	struct block block;
	struct zone *zone;
	bool version_2;

	if (!find_block(&block, data, end, 4))
		return -EINVAL;
	version_2 = data[4];
	if (version_2 && !find_block(&block, block.end, end, 8))
		return -EINVAL;
	if (block.leap_count)
		return -EOPNOTSUPP;

	zone = calloc(1, sizeof(*zone) + block.time_count * sizeof(*zone->changes));
	if (!zone)
		return -ENOMEM;
	if (!read_changes(zone, &block) || (version_2 && !read_footer(zone, block.end, end))) {
		free(zone);
		return -EINVAL;
	}
	*result = twheel_zone_share(zone);
	return 0;
}

int twheel_zone_fixed(struct zone **result, int offset)
{
	struct zone *zone = calloc(1, sizeof(*zone));

	if (!zone)
		return -ENOMEM;
	zone->first_offset = offset;
	zone->rule.standard = offset;
	*result = twheel_zone_share(zone);
	return 0;
}

static int read_zone(struct zone **zone, FILE *file)
{
	uint8_t *data = malloc(MAX_FILE_SIZE);
	size_t size;
	int error;

	if (!data)
		return -ENOMEM;
	size = fread(data, 1, MAX_FILE_SIZE, file);
	error = ferror(file) ? -errno : twheel_zone_parse(zone, data, size);
	free(data);
	return error == -EISDIR ? -ENOENT : error;
}

const char *twheel_zone_directory(void)
{
	const char *directory = secure_getenv("TZDIR");

	return directory && *directory ? directory : DEFAULT_TZDIR;
}

int twheel_zone_load(struct zone **zone, const char *name)
{
	const char *directory = twheel_zone_directory();
	char path[PATH_MAX];
	FILE *file;
	int error;

	/* The name may come from a network client, so it must not lead out of the database. */
	if (name[0] == '/' || strstr(name, ".."))
		return -ENOENT;
	if (snprintf(path, sizeof(path), "%s/%s", directory, name) >= (int)sizeof(path))
		return -ENOENT;

	file = fopen(path, "rbe");
	if (!file)
		return errno == ENOTDIR || errno == ENAMETOOLONG ? -ENOENT : -errno;
	error = read_zone(zone, file);
	fclose(file);
	return error;
}

int twheel_zone_offset(const struct zone *zone, int64_t time, int64_t *until)
{
	size_t passed = 0, limit;

	*until = INT64_MAX;
	if (!zone)
		return 0;
	for (limit = zone->count; passed < limit;) {
		size_t middle = passed + (limit - passed) / 2;

		if (zone->changes[middle].time <= time)
			passed = middle + 1;
		else
			limit = middle;
	}
	if (passed == zone->count)
		return twheel_zone_rule_offset(&zone->rule, time, until);
	*until = zone->changes[passed].time;
	return passed ? zone->changes[passed - 1].offset : zone->first_offset;
}
