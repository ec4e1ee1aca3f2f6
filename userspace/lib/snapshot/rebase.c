// SPDX-License-Identifier: MIT
/*
 * CLOCK_MONOTONIC and CLOCK_BOOTTIME start again at each boot, and a time namespace offsets
 * them. Within a boot their deadlines move by the change of offset, which is exact. Across
 * boots only the wall clock can say how much time has passed.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "../backend.h"
#include "../saturate.h"
#include "snapshot.h"

static bool read_text(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return false;
	text[fread(text, 1, size - 1, file)] = '\0';
	fclose(file);
	return true;
}

static bool read_boot_id(uint8_t id[BOOT_ID_SIZE])
{
	char text[64];
	const char *next = text;

	if (!read_text("/proc/sys/kernel/random/boot_id", text, sizeof(text)) || strlen(text) < 36)
		return false;
	for (int i = 0; i < BOOT_ID_SIZE; i++, next += 2) {
		char digits[3] = "";

		next += *next == '-';
		memcpy(digits, next, 2);
		id[i] = strtoul(digits, NULL, 16);
	}
	return true;
}

/* From a line of "NAME SECONDS NANOSECONDS". */
static bool parse_offset(const char *text, const char *name, struct snapshot_clock *clock)
{
	char *next = strstr(text, name);

	if (!next)
		return false;
	clock->offset_ns = strtoll(next + strlen(name), &next, 10) * TWHEEL_SEC;
	clock->offset_ns += strtoll(next, NULL, 10);
	return true;
}

static bool read_offsets(struct snapshot_moment *moment)
{
	struct stat own, listed;
	char text[256];

	/* A kernel without time namespaces has no offsets. */
	if (stat("/proc/thread-self/ns/time", &own))
		return errno == ENOENT;
	/* The file shows the namespace of future children, which unshare() sets apart. */
	if (stat("/proc/self/ns/time_for_children", &listed) || own.st_ino != listed.st_ino)
		return false;
	return read_text("/proc/self/timens_offsets", text, sizeof(text)) &&
	       parse_offset(text, "monotonic", &moment->monotonic) &&
	       parse_offset(text, "boottime", &moment->boottime);
}

/* Returns whether it found the boot id and the offsets. A manual clock has neither. */
static bool identify_boot(struct snapshot_moment *moment, const struct twheel *queue)
{
	*moment = (struct snapshot_moment){ 0 };
	return !queue->manual && read_offsets(moment) && read_boot_id(moment->boot_id);
}

/*
 * The wall clock is read last at a save and first at a restore, so the time between the
 * readings can only make a timer later.
 */
void twheel_snapshot_record_clocks(struct snapshot *snapshot, const struct twheel *queue)
{
	struct snapshot_moment *saved = &snapshot->saved;

	identify_boot(saved, queue);
	saved->monotonic.now_ns = twheel_queue_now(queue, CLOCK_MONOTONIC);
	saved->boottime.now_ns = twheel_queue_now(queue, CLOCK_BOOTTIME);
	saved->realtime_ns = twheel_queue_now(queue, CLOCK_REALTIME);
}

static int64_t shift(const struct snapshot_clock *saved, const struct snapshot_clock *now,
		     bool exact, int64_t passed_ns)
{
	if (exact)
		return saturating_sub(now->offset_ns, saved->offset_ns);
	return saturating_sub(saturating_sub(now->now_ns, saved->now_ns), passed_ns);
}

void twheel_snapshot_rebase(struct snapshot *snapshot, const struct twheel *queue, bool paused)
{
	const struct snapshot_moment *saved = &snapshot->saved;
	int64_t passed_ns = 0, monotonic_ns, boottime_ns;
	struct snapshot_moment now;
	bool exact = identify_boot(&now, queue) && !paused &&
		     !memcmp(now.boot_id, saved->boot_id, BOOT_ID_SIZE);

	now.realtime_ns = twheel_queue_now(queue, CLOCK_REALTIME);
	now.monotonic.now_ns = twheel_queue_now(queue, CLOCK_MONOTONIC);
	now.boottime.now_ns = twheel_queue_now(queue, CLOCK_BOOTTIME);
	/* A machine without a battery may boot into the past. */
	if (!paused && now.realtime_ns > saved->realtime_ns)
		passed_ns = saturating_sub(now.realtime_ns, saved->realtime_ns);
	monotonic_ns = shift(&saved->monotonic, &now.monotonic, exact, passed_ns);
	boottime_ns = shift(&saved->boottime, &now.boottime, exact, passed_ns);
	for (struct twheel_op *op = snapshot->ops; op < snapshot->ops + snapshot->count; op++) {
		if (op->clock == CLOCK_MONOTONIC)
			op->time_ns = saturating_add(op->time_ns, monotonic_ns);
		else if (op->clock == CLOCK_BOOTTIME)
			op->time_ns = saturating_add(op->time_ns, boottime_ns);
	}
}
