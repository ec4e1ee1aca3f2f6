/* SPDX-License-Identifier: MIT */
#ifndef TWHEEL_SNAPSHOT_H
#define TWHEEL_SNAPSHOT_H

#include <stdbool.h>
#include <stdio.h>
#include <twheel.h>

#define BOOT_ID_SIZE 16

struct snapshot_clock {
	int64_t now_ns;
	int64_t offset_ns; /* of the time namespace */
};

/* What the clocks said at one moment, and which boot they counted from. */
struct snapshot_moment {
	uint8_t boot_id[BOOT_ID_SIZE]; /* zeros if it, or the offsets, could not be found */
	int64_t realtime_ns;
	struct snapshot_clock monotonic, boottime;
};

/* The state of one save or restore. */
struct snapshot {
	const char *path;
	char *why; /* the caller's buffer for the cause of an error, or NULL */
	size_t why_size;

	struct twheel_config config; /* zero where the queue had the default */
	struct snapshot_moment saved;
	struct twheel_op *ops; /* from malloc() */
	size_t count;
};

/* Writes "PATH: message" into @snapshot->why, and returns @error. */
int twheel_snapshot_fail(const struct snapshot *snapshot, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Does the same after a call that set errno, with the message "cannot @what: REASON". */
int twheel_snapshot_fail_errno(const struct snapshot *snapshot, const char *what);

/* format.c converts to and from bytes. An error in encoding shows in the stream's state. */
void twheel_snapshot_encode(struct snapshot *snapshot, FILE *file);
int twheel_snapshot_decode(struct snapshot *snapshot, FILE *file, uint64_t size);

/* file.c writes and reads the file at @snapshot->path. */
int twheel_snapshot_write(struct snapshot *snapshot);
int twheel_snapshot_read(struct snapshot *snapshot);

/* entries.c restores into a table. Arming returns the count, or an error and arms none. */
int twheel_snapshot_check_entries(const struct snapshot *snapshot,
				  const struct twheel_table *table);
int64_t twheel_snapshot_arm_entries(const struct snapshot *snapshot, struct twheel_table *table);

/* rebase.c records the clocks at a save, and converts the deadlines at a restore. */
void twheel_snapshot_record_clocks(struct snapshot *snapshot, const struct twheel *queue);
void twheel_snapshot_rebase(struct snapshot *snapshot, const struct twheel *queue, bool paused);

#endif
