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

struct snapshot {
	struct twheel_config config; /* zero where the queue had the default */
	struct snapshot_moment saved;
	struct twheel_op *ops; /* from malloc() */
	size_t count;
};

/* The caller's buffer for the cause of an error. */
struct snapshot_report {
	const char *path;
	char *why;
	size_t size;
};

/* Writes "PATH: message" into the report and returns @error. */
int twheel_snapshot_fail(const struct snapshot_report *report, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The same for a call that has failed to do @what, and has set errno. */
int twheel_snapshot_fail_errno(const struct snapshot_report *report, const char *what);

/* format.c: the bytes. After encoding, the stream's state tells of any error. */
void twheel_snapshot_encode(struct snapshot *snapshot, FILE *file);
int twheel_snapshot_decode(struct snapshot *snapshot, FILE *file, uint64_t size,
			   const struct snapshot_report *report);

/* file.c: the file that the report names. */
int twheel_snapshot_write(struct snapshot *snapshot, const struct snapshot_report *report);
int twheel_snapshot_read(struct snapshot *snapshot, const struct snapshot_report *report);

/* entries.c: restoring into a table. Arming returns how many, or an error and leaves none. */
int twheel_snapshot_check_entries(const struct snapshot *snapshot, const struct twheel_table *table,
				  const struct snapshot_report *report);
int64_t twheel_snapshot_arm_entries(const struct snapshot *snapshot, struct twheel_table *table);

/* rebase.c: the clocks. */
void twheel_snapshot_record_clocks(struct snapshot *snapshot, const struct twheel *queue);
void twheel_snapshot_rebase(struct snapshot *snapshot, const struct twheel *queue, bool paused);

#endif
