// SPDX-License-Identifier: MIT
/*
 * CLOCK_MONOTONIC and CLOCK_BOOTTIME start again at each boot, and a time namespace offsets
 * them. Within a boot their deadlines move by the change of offset, which is exact. Across
 * boots only the wall clock can say how much time has passed.
 */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "../backend.h"
#include "../saturate.h"
#include "snapshot.h"

static bool read_boot_id(uint8_t id[BOOT_ID_SIZE])
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	int count = 0;

	if (!file)
		return false;
	/* The format skips a dash after the byte if there is one. */
	while (count < BOOT_ID_SIZE && fscanf(file, "%2hhx-", &id[count]) == 1)
		count++;
	fclose(file);
	return count == BOOT_ID_SIZE;
}

static bool read_offsets(struct snapshot_moment *moment)
{
	long long seconds[2] = {}, nanoseconds[2] = {};
	struct stat own, listed;
	FILE *file;
	int count;

	/* A kernel without time namespaces has no offsets. */
	if (stat("/proc/thread-self/ns/time", &own))
		return errno == ENOENT;
	/* The file shows the namespace of future children, which unshare() sets apart. */
	if (stat("/proc/self/ns/time_for_children", &listed) || own.st_ino != listed.st_ino)
		return false;
	file = fopen("/proc/self/timens_offsets", "re");
	if (!file)
		return false;
	count = fscanf(file, "monotonic %lld %lld boottime %lld %lld", &seconds[0], &nanoseconds[0],
		       &seconds[1], &nanoseconds[1]);
	fclose(file);
	moment->monotonic.offset_ns = seconds[0] * TWHEEL_SEC + nanoseconds[0];
	moment->boottime.offset_ns = seconds[1] * TWHEEL_SEC + nanoseconds[1];
	return count == 4;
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

static int64_t deadline_shift(const struct snapshot_clock *saved, const struct snapshot_clock *now,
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
	/* A machine without a battery-backed clock may boot with an earlier time than the save. */
	if (!paused && now.realtime_ns > saved->realtime_ns)
		passed_ns = saturating_sub(now.realtime_ns, saved->realtime_ns);
	monotonic_ns = deadline_shift(&saved->monotonic, &now.monotonic, exact, passed_ns);
	boottime_ns = deadline_shift(&saved->boottime, &now.boottime, exact, passed_ns);
	for (struct twheel_op *op = snapshot->ops; op < snapshot->ops + snapshot->count; op++) {
		if (op->clock == CLOCK_MONOTONIC)
			op->time_ns = saturating_add(op->time_ns, monotonic_ns);
		else if (op->clock == CLOCK_BOOTTIME)
			op->time_ns = saturating_add(op->time_ns, boottime_ns);
	}
}
