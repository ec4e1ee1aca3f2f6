// SPDX-License-Identifier: MIT
/*
 * version-1.snapshot and version-2.snapshot must restore for ever, so never make them anew. They
 * were laid out from the table in docs/library/snapshots.md, with zlib's CRC-32: saved on
 * 2025-01-01, 1000 s into a boot that had slept for another 1000 s.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "support.h"

#define FIXTURE "userspace/tests/lib/version-1.snapshot"
#define FIXTURE_2 "userspace/tests/lib/version-2.snapshot"
#define FIXTURE_SIZE 300
#define FIXTURE_SAVED_NS (1735689600 * TWHEEL_SEC)
#define HEADER_SIZE 96

static char why[512];
static uint8_t image[FIXTURE_SIZE + 1];

static int64_t save(struct twheel *queue, const char *path)
{
	return twheel_save(queue, path, why, sizeof(why));
}

static int64_t restore(struct twheel *queue, const char *path, unsigned int flags)
{
	return twheel_restore(queue, path, flags, why, sizeof(why));
}

static struct twheel_op timer_of(struct twheel *queue, uint64_t key, int state)
{
	struct twheel_op op;

	CHECK_EQ(twheel_get(queue, key, &op), state);
	return op;
}

static void load_image(const char *path)
{
	int fd = open(path, O_RDONLY);

	CHECK_EQ(read(fd, image, sizeof(image)), FIXTURE_SIZE);
	close(fd);
}

static int64_t restore_image(struct twheel *queue, size_t size)
{
	int fd = open("image", O_WRONLY | O_CREAT | O_EXCL, 0600);
	int64_t result;

	CHECK_EQ(write(fd, image, size), size);
	close(fd);
	result = restore(queue, "image", 0);
	unlink("image");
	return result;
}

static void store_integer(size_t offset, uint64_t value, int size)
{
	for (int i = 0; i < size; i++)
		image[offset + i] = value >> 8 * i;
}

/* Edits a field and mends the checksum. */
static void patch_image(size_t offset, uint64_t value, int size)
{
	uint32_t crc = UINT32_MAX;

	store_integer(offset, value, size);
	for (int bit = 0; bit < (FIXTURE_SIZE - 4) * 8; bit++)
		crc = crc >> 1 ^ ((crc ^ image[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
	store_integer(FIXTURE_SIZE - 4, ~crc, 4);
}

static void check_untouched(struct twheel *queue)
{
	struct twheel_info info = info_of(queue);

	CHECK_EQ(info.pending + info.expired, 0);
	CHECK_EQ(info.resolution_ns, info.tick_ns);
	CHECK_EQ(info.max_timers, UINT64_MAX);
}

TEST(snapshot_within_a_boot_is_exact)
{
	struct twheel_config config = { .resolution_ns = 10 * MS, .max_timers = 5000 };
	struct twheel *queue = open_configured(config), *copy = open_queue(), *other;
	static struct twheel_op ops[2500];

	enter_scratch_directory();
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		int clock = all_clocks[i % 3];

		ops[i] = twheel_op_arm_at(test_random(), test_random(), clock,
					  twheel_now(clock) + (i % 7 ? HOUR : -HOUR));
		ops[i].interval_ns = i % 2 * (MS + i);
	}
	CHECK_EQ(twheel_apply_many(queue, ops, 2500, NULL), 2500);
	CHECK_EQ(twheel_configure(queue, &(struct twheel_config){ .max_timers = 10 }), 0);
	CHECK_EQ(save(queue, "timers"), 2500);
	CHECK_EQ(timers_in(queue), 2500);
	CHECK_EQ(restore(copy, "timers", 0), 2500);
	CHECK_EQ(info_of(copy).resolution_ns, 10 * MS);
	CHECK_EQ(info_of(copy).max_timers, 10);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		struct twheel_op op = timer_of(copy, ops[i].key,
					       i % 7 ? TWHEEL_PENDING : TWHEEL_EXPIRED);

		CHECK_EQ(memcmp(&op, &ops[i], sizeof(op)), 0);
	}
	CHECK_EQ(twheel_open(&other, TWHEEL_BACKEND_PROCESS, 0), 0);
	CHECK_EQ(restore(other, "timers", 0), 2500);
	twheel_close(queue);
	twheel_close(copy);
	twheel_close(other);
}

TEST(snapshot_overdue_timers_come_earliest_first)
{
	struct twheel *queue = open_queue(), *copy = open_queue();

	enter_scratch_directory();
	CHECK_EQ(save(queue, "timers"), 0);
	CHECK_EQ(restore(copy, "timers", 0), 0);
	for (int key = 0; key < 100; key++) {
		struct twheel_op op = twheel_op_arm_at(key, 0, CLOCK_REALTIME, key * 37 % 100);

		CHECK_EQ(twheel_apply(queue, &op), TWHEEL_ABSENT);
	}
	CHECK_EQ(save(queue, "timers"), 100);
	CHECK_EQ(restore(copy, "timers", 0), 100);
	for (int i = 0; i < 100; i++)
		CHECK_EQ(next_event(copy).deadline_ns, i);
	twheel_close(queue);
	twheel_close(copy);
}

TEST(snapshot_keeps_a_postponement_and_its_cell)
{
	struct twheel *queue = open_configured((struct twheel_config){ .cells = 3 });
	struct twheel_op op = twheel_op_arm(1, 0, 0);
	int64_t due_ns = monotonic_now() + HOUR;
	struct twheel_cell cell;

	enter_scratch_directory();
	CHECK_EQ(twheel_cell_at(queue, 1, &cell), 0);
	CHECK_EQ(twheel_cell_reset(queue, &cell, &op), TWHEEL_ABSENT);
	twheel_cell_touch(&cell, due_ns);
	CHECK_EQ(save(queue, "timers"), 1);
	twheel_close(queue);

	queue = open_queue();
	CHECK_EQ(restore(queue, "timers", 0), 1);
	CHECK_EQ(timer_of(queue, 1, TWHEEL_PENDING).time_ns, due_ns);
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
		CHECK(cell.index != 1);
	}
	CHECK_EQ(twheel_cell_alloc(queue, &cell), -ENOBUFS);
	CHECK_EQ(twheel_cell_at(queue, 1, &cell), 0);
	twheel_cell_touch(&cell, due_ns + 1);
	CHECK_EQ(timer_of(queue, 1, TWHEEL_PENDING).time_ns, due_ns + 1);
	CHECK_EQ(twheel_cancel(queue, 1), TWHEEL_PENDING);
	CHECK_EQ(twheel_cell_free(queue, &cell), 0);
	twheel_close(queue);
}

TEST(snapshot_claims_a_cell_that_had_been_freed)
{
	struct twheel *queue = open_configured((struct twheel_config){ .cells = 2 });
	struct twheel_op op = twheel_op_arm(1, 0, HOUR);
	struct twheel_cell used, spare, cell;

	enter_scratch_directory();
	CHECK_EQ(twheel_cell_alloc(queue, &spare), 0);
	CHECK_EQ(twheel_cell_alloc(queue, &used), 0);
	CHECK_EQ(twheel_cell_reset(queue, &used, &op), TWHEEL_ABSENT);
	CHECK_EQ(save(queue, "timers"), 1);
	CHECK_EQ(twheel_cancel(queue, 1), TWHEEL_PENDING);
	CHECK_EQ(twheel_cell_free(queue, &spare), 0);
	CHECK_EQ(twheel_cell_free(queue, &used), 0);

	CHECK_EQ(restore(queue, "timers", 0), 1);
	CHECK_EQ(twheel_cell_alloc(queue, &cell), 0);
	CHECK_EQ(cell.index, spare.index);
	CHECK_EQ(twheel_cell_alloc(queue, &cell), -ENOBUFS);
	twheel_close(queue);
}

/* The wall-clock time that a deadline on another clock stands for, give or take a little. */
static void check_wall_time(struct twheel_op op, int64_t wanted_ns)
{
	int64_t left_ns = op.time_ns - twheel_now(op.clock);

	CHECK_GE(twheel_now(CLOCK_REALTIME) + left_ns, wanted_ns - MS);
	CHECK_LE(twheel_now(CLOCK_REALTIME) + left_ns, wanted_ns + MINUTE);
}

TEST(snapshot_version_1_never_asks_for_a_fine_resolution)
{
	struct twheel *queue = open_queue();

	load_image(FIXTURE);
	enter_scratch_directory();
	patch_image(16, 50 * TWHEEL_USEC, 8);
	CHECK_EQ(restore_image(queue, FIXTURE_SIZE), 5);
	CHECK_EQ(info_of(queue).resolution_ns, info_of(queue).tick_ns);
	twheel_close(queue);
}

TEST(snapshot_version_1_from_another_boot_is_rebased)
{
	struct twheel *queue = open_queue();
	struct twheel_op op;

	CHECK_EQ(restore(queue, FIXTURE, 0), 5);
	CHECK_EQ(info_of(queue).resolution_ns, 10 * MS);
	CHECK_EQ(info_of(queue).max_timers, 100);
	CHECK_EQ(info_of(queue).cells, 4);
	op = timer_of(queue, 1, TWHEEL_PENDING);
	CHECK_EQ(op.data, 0x0102030405060708);
	CHECK_EQ(op.time_ns, 4070908800 * TWHEEL_SEC);
	check_wall_time(timer_of(queue, 2, TWHEEL_EXPIRED), FIXTURE_SAVED_NS + HOUR);
	op = timer_of(queue, 3, TWHEEL_EXPIRED);
	CHECK_EQ(op.clock, CLOCK_BOOTTIME);
	CHECK_EQ(op.interval_ns, 24 * HOUR);
	check_wall_time(op, FIXTURE_SAVED_NS + 2 * HOUR);
	CHECK_EQ(timer_of(queue, UINT64_MAX, TWHEEL_PENDING).time_ns, TWHEEL_NEVER);
	CHECK_EQ(timer_of(queue, 5, TWHEEL_EXPIRED).cell, 2);
	twheel_close(queue);
}

TEST(snapshot_version_2_keeps_a_fine_resolution)
{
	struct twheel *queue = open_queue();
	struct twheel *coarse = open_configured((struct twheel_config){ .resolution_ns = 10 * MS });
	struct twheel *small = open_configured((struct twheel_config){ .max_timers = 1 });

	CHECK_EQ(restore(queue, FIXTURE_2, 0), 2);
	CHECK_EQ(info_of(queue).resolution_ns, 50 * TWHEEL_USEC);
	CHECK_EQ(timer_of(queue, 7, TWHEEL_PENDING).time_ns, 4070908800 * TWHEEL_SEC);
	CHECK_EQ(restore(coarse, FIXTURE_2, 0), 2);
	CHECK_EQ(info_of(coarse).resolution_ns, 10 * MS);
	CHECK_EQ(restore(small, FIXTURE_2, 0), -ENOSPC);
	CHECK_EQ(info_of(small).resolution_ns, info_of(small).tick_ns);
	twheel_close(queue);
	twheel_close(coarse);
	twheel_close(small);
}

static int version_saved_by(struct twheel *queue)
{
	int fd;

	CHECK_EQ(save(queue, "timers"), 0);
	twheel_close(queue);
	fd = open("timers", O_RDONLY);
	CHECK_GE(read(fd, image, sizeof(image)), HEADER_SIZE);
	close(fd);
	return image[8];
}

TEST(snapshot_is_always_saved_as_version_2)
{
	struct twheel_config config = { .resolution_ns = 10 * MS, .flags = TWHEEL_CONFIG_FINE };
	struct twheel *copy = open_queue();

	enter_scratch_directory();
	CHECK_EQ(version_saved_by(open_configured(config)), 2);
	config.resolution_ns = 30 * TWHEEL_USEC;
	CHECK_EQ(version_saved_by(open_configured(config)), 2);
	for (size_t i = 0; i < HEADER_SIZE + 8; i++) {
		CHECK_EQ(restore_image(copy, i), -EBADMSG);
		image[i] ^= 0x80;
		CHECK_EQ(restore_image(copy, HEADER_SIZE + 8),
			 i >= 8 && i < 12 ? -EPROTONOSUPPORT : -EBADMSG);
		image[i] ^= 0x80;
	}
	check_untouched(copy);
	CHECK_EQ(restore(copy, "timers", 0), 0);
	CHECK_EQ(info_of(copy).resolution_ns, 30 * TWHEEL_USEC);
	twheel_close(copy);
}

TEST(snapshot_keeps_the_time_left_if_paused_or_the_wall_clock_went_back)
{
	struct twheel *paused = open_queue(), *early = open_queue();
	int64_t start_ns = twheel_now(CLOCK_REALTIME);

	CHECK_EQ(restore(paused, FIXTURE, TWHEEL_RESTORE_PAUSED), 5);
	CHECK_EQ(timer_of(paused, 1, TWHEEL_PENDING).time_ns, 4070908800 * TWHEEL_SEC);
	check_wall_time(timer_of(paused, 2, TWHEEL_PENDING), start_ns + HOUR);
	check_wall_time(timer_of(paused, 3, TWHEEL_PENDING), start_ns + 2 * HOUR);
	load_image(FIXTURE);
	enter_scratch_directory();
	patch_image(48, start_ns + 1000 * HOUR, 8);
	CHECK_EQ(restore_image(early, FIXTURE_SIZE), 5);
	check_wall_time(timer_of(early, 2, TWHEEL_PENDING), start_ns + HOUR);
	twheel_close(paused);
	twheel_close(early);
}

TEST(snapshot_cut_short_or_altered_anywhere_is_refused)
{
	struct twheel *queue = open_queue();

	load_image(FIXTURE);
	enter_scratch_directory();
	for (size_t i = 0; i < FIXTURE_SIZE; i++) {
		CHECK_EQ(restore_image(queue, i), -EBADMSG);
		CHECK_CONTAINS(why, "image: truncated");
		image[i] ^= 1 << i % 8;
		CHECK_EQ(restore_image(queue, FIXTURE_SIZE),
			 i > 8 && i < 12 ? -EPROTONOSUPPORT : -EBADMSG);
		image[i] ^= 1 << i % 8;
	}
	CHECK_EQ(restore_image(queue, FIXTURE_SIZE + 1), -EBADMSG);
	check_untouched(queue);
	CHECK_EQ(restore_image(queue, FIXTURE_SIZE), 5);
	twheel_close(queue);
}

TEST(snapshot_foreign_newer_or_missing_is_refused_by_name)
{
	struct twheel *queue = open_queue();

	CHECK_EQ(restore(queue, "Makefile", 0), -EBADMSG);
	CHECK_CONTAINS(why, "Makefile: not a twheel snapshot");
	CHECK_EQ(restore(queue, FIXTURE, 2), -EINVAL);
	load_image(FIXTURE);
	enter_scratch_directory();
	patch_image(8, 3, 4);
	CHECK_EQ(restore_image(queue, FIXTURE_SIZE), -EPROTONOSUPPORT);
	CHECK_CONTAINS(why, "version 3");
	CHECK_EQ(restore(queue, "missing", 0), -ENOENT);
	CHECK_CONTAINS(why, "missing: cannot open it: No such file");
	CHECK_EQ(twheel_restore(queue, ".", 0, NULL, 0), -EISDIR);
	CHECK_EQ(mkfifo("fifo", 0600), 0);
	CHECK_EQ(restore(queue, "fifo", 0), -EINVAL);
	CHECK_EQ(save(queue, "fifo"), -EINVAL);
	CHECK_EQ(save(queue, "missing/timers"), -ENOENT);
	check_untouched(queue);
	twheel_close(queue);
}

TEST(snapshot_with_a_bad_record_restores_none)
{
	const size_t last = HEADER_SIZE + 4 * sizeof(struct twheel_op);
	struct twheel *queue = open_queue();

	load_image(FIXTURE);
	enter_scratch_directory();
	patch_image(last + 32, TWHEEL_OP_CANCEL, 1);
	CHECK_EQ(restore_image(queue, FIXTURE_SIZE), -EBADMSG);
	patch_image(last + 32, TWHEEL_OP_ARM, 1);
	patch_image(last + 33, CLOCK_TAI, 1);
	CHECK_EQ(restore_image(queue, FIXTURE_SIZE), -EINVAL);
	check_untouched(queue);
	twheel_close(queue);
}

TEST(snapshot_respects_what_the_queue_has)
{
	struct twheel_config config = { .resolution_ns = 20 * MS, .max_timers = 4 };
	struct twheel *queue = open_configured(config);
	struct twheel *narrow = open_configured((struct twheel_config){ .cells = 1 });

	CHECK_EQ(restore(narrow, FIXTURE, 0), -EINVAL);
	CHECK_CONTAINS(why, "needs 4 cells");
	CHECK_EQ(restore(queue, FIXTURE, 0), -ENOSPC);
	CHECK_EQ(timers_in(queue), 0);
	config.max_timers = 5;
	CHECK_EQ(twheel_configure(queue, &config), 0);
	CHECK_EQ(restore(queue, FIXTURE, 0), 5);
	CHECK_EQ(info_of(queue).resolution_ns, 20 * MS);
	CHECK_EQ(info_of(queue).max_timers, 5);
	CHECK_EQ(restore(queue, FIXTURE, 0), -EBUSY);
	CHECK_EQ(timers_in(queue), 5);
	twheel_close(queue);
	twheel_close(narrow);
}

TEST(snapshot_save_that_fails_leaves_the_old_file)
{
	struct twheel *queue = open_queue(), *copy = open_queue();
	struct rlimit limit, small;

	enter_scratch_directory();
	for (int key = 0; key < 1000; key++) {
		CHECK_EQ(twheel_arm(queue, key, 0, HOUR), TWHEEL_ABSENT);
		if (!key)
			CHECK_EQ(save(queue, "timers"), 1);
	}
	CHECK_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
	small = (struct rlimit){ 10000, limit.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	CHECK_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
	CHECK_EQ(save(queue, "timers"), -EFBIG);
	CHECK_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
	CHECK_EQ(entries_in("."), 1);
	CHECK_EQ(restore(copy, "timers", 0), 1);
	twheel_close(queue);
	twheel_close(copy);
}

TEST(snapshot_is_private_unless_it_replaces_a_file_and_follows_a_link)
{
	struct twheel *queue = open_queue();
	struct stat status;

	enter_scratch_directory();
	CHECK_EQ(save(queue, "timers"), 0);
	CHECK_EQ(stat("timers", &status), 0);
	CHECK_EQ(status.st_mode, S_IFREG | 0600);
	CHECK_EQ(chmod("timers", 0640), 0);
	CHECK_EQ(symlink("timers", "link"), 0);
	CHECK_EQ(twheel_arm(queue, 1, 0, HOUR), TWHEEL_ABSENT);
	CHECK_EQ(save(queue, "link"), 1);
	CHECK_EQ(stat("timers", &status), 0);
	CHECK_EQ(status.st_mode, S_IFREG | 0640);
	CHECK_EQ(status.st_size, HEADER_SIZE + sizeof(uint32_t) + sizeof(struct twheel_op) + 4);
	twheel_close(queue);
}
