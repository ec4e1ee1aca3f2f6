// SPDX-License-Identifier: MIT
/* A snapshot is a header, a record for each timer, and a CRC-32. See docs/library/snapshots.md. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot.h"

#define MAGIC "TWHEELSS"
#define MAGIC_SIZE 8
#define NEWEST_VERSION 2
#define HEADER_SIZE(version) ((version) == 2 ? 100U : 96U)
#define RECORD_SIZE 40
#define CRC_SIZE 4
#define CRC_POLYNOMIAL 0xedb88320 /* as in gzip and PNG */

_Static_assert(sizeof(struct twheel_op) == RECORD_SIZE, "a record is an operation");

/* One set of functions both reads and writes the fields, so that the layout is stated once. */
struct codec {
	FILE *file;
	bool writing;
	uint32_t crc;
	uint32_t crc_table[256];
};

static void codec_init(struct codec *codec, FILE *file, bool writing)
{
	codec->file = file;
	codec->writing = writing;
	codec->crc = UINT32_MAX;
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
		codec->crc_table[byte] = crc;
	}
}

static void code_bytes(struct codec *codec, void *data, size_t size)
{
	const uint8_t *bytes = data;

	if (codec->writing)
		fwrite_unlocked(data, 1, size, codec->file);
	else if (fread_unlocked(data, 1, size, codec->file) != size)
		memset(data, 0, size);
	for (size_t i = 0; i < size; i++)
		codec->crc = codec->crc >> 8 ^ codec->crc_table[(codec->crc ^ bytes[i]) & 0xff];
}

static uint64_t code_integer(struct codec *codec, uint64_t value, size_t size)
{
	uint8_t bytes[sizeof(value)];

	for (size_t i = 0; i < size; i++, value >>= 8)
		bytes[i] = value;
	code_bytes(codec, bytes, size);
	for (value = 0; size--;)
		value = value << 8 | bytes[size];
	return value;
}

#define CODE(codec, field) ((field) = code_integer(codec, field, sizeof(field)))

/* Reads or writes the fields that follow the magic and the version. */
static void code_header(struct codec *codec, struct snapshot *snapshot, uint64_t version,
			uint64_t *count)
{
	struct snapshot_moment *saved = &snapshot->saved;

	CODE(codec, snapshot->config.cells);
	CODE(codec, snapshot->config.resolution_ns);
	CODE(codec, snapshot->config.max_timers);
	code_bytes(codec, saved->boot_id, BOOT_ID_SIZE);
	CODE(codec, saved->realtime_ns);
	CODE(codec, saved->monotonic.now_ns);
	CODE(codec, saved->monotonic.offset_ns);
	CODE(codec, saved->boottime.now_ns);
	CODE(codec, saved->boottime.offset_ns);
	CODE(codec, *count);
	if (version == 2)
		CODE(codec, snapshot->config.flags);
}

static void code_record(struct codec *codec, struct twheel_op *op)
{
	CODE(codec, op->key);
	CODE(codec, op->data);
	CODE(codec, op->time_ns);
	CODE(codec, op->interval_ns);
	CODE(codec, op->opcode);
	CODE(codec, op->clock);
	CODE(codec, op->flags);
	CODE(codec, op->cell);
}

void twheel_snapshot_encode(struct snapshot *snapshot, FILE *file)
{
	uint64_t count = snapshot->count;
	char magic[] = MAGIC;
	struct codec codec;

	codec_init(&codec, file, true);
	code_bytes(&codec, magic, MAGIC_SIZE);
	code_integer(&codec, NEWEST_VERSION, sizeof(uint32_t));
	code_header(&codec, snapshot, NEWEST_VERSION, &count);
	for (size_t i = 0; i < snapshot->count; i++)
		code_record(&codec, &snapshot->ops[i]);
	code_integer(&codec, ~codec.crc, CRC_SIZE);
}

static int decode_header(struct codec *codec, struct snapshot *snapshot, uint64_t size)
{
	size_t compared = size < MAGIC_SIZE ? size : MAGIC_SIZE;
	uint64_t version, count = 0, records_size;
	char magic[MAGIC_SIZE] = "";

	code_bytes(codec, magic, compared);
	version = code_integer(codec, 0, sizeof(uint32_t));
	code_header(codec, snapshot, version, &count);
	if (ferror(codec->file))
		return twheel_snapshot_fail_errno(snapshot, "read it");
	if (memcmp(magic, MAGIC, compared) != 0)
		return twheel_snapshot_fail(snapshot, -EBADMSG, "not a twheel snapshot");
	if (version > NEWEST_VERSION)
		return twheel_snapshot_fail(snapshot, -EPROTONOSUPPORT,
					    "format version %" PRIu64 " needs a newer libtwheel",
					    version);
	if (size < HEADER_SIZE(version) + CRC_SIZE)
		return twheel_snapshot_fail(snapshot, -EBADMSG, "truncated within its header");
	records_size = size - HEADER_SIZE(version) - CRC_SIZE;
	if (count > records_size / RECORD_SIZE)
		return twheel_snapshot_fail(snapshot, -EBADMSG,
					    "truncated: too short for its %" PRIu64 " timers",
					    count);
	if (!version || count * RECORD_SIZE != records_size)
		return twheel_snapshot_fail(snapshot, -EBADMSG, "damaged: wrong %s",
					    version ? "length" : "version");
	if (snapshot->config.flags & ~TWHEEL_CONFIG_FINE)
		return twheel_snapshot_fail(snapshot, -EBADMSG, "damaged: unknown flags");
	snapshot->count = count;
	snapshot->ops = count < SIZE_MAX ? calloc(count + 1, sizeof(*snapshot->ops)) : NULL;
	return snapshot->ops ? 0 : twheel_snapshot_fail(snapshot, -ENOMEM, "out of memory");
}

/* Accepts only the kind of operation that twheel_list_timers() gives. The queue checks the rest. */
static bool is_listed_timer(const struct twheel_op *op)
{
	return op->opcode == TWHEEL_OP_ARM && (op->flags & ~TWHEEL_F_CELL) == TWHEEL_F_ABS;
}

int twheel_snapshot_decode(struct snapshot *snapshot, FILE *file, uint64_t size)
{
	uint32_t computed, stored = 0;
	struct codec codec;
	bool valid = true;
	int error;

	codec_init(&codec, file, false);
	error = decode_header(&codec, snapshot, size);
	if (error)
		return error;
	for (size_t i = 0; i < snapshot->count; i++) {
		code_record(&codec, &snapshot->ops[i]);
		valid &= is_listed_timer(&snapshot->ops[i]);
	}
	computed = ~codec.crc;
	CODE(&codec, stored);
	if (ferror(file))
		return twheel_snapshot_fail_errno(snapshot, "read it");
	if (stored != computed)
		return twheel_snapshot_fail(snapshot, -EBADMSG, "damaged: wrong checksum");
	return valid ? 0 :
		       twheel_snapshot_fail(snapshot, -EBADMSG, "damaged: a record is no timer");
}
