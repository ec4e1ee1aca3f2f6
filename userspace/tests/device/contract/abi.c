// SPDX-License-Identifier: MIT
/* The numbers and layouts that programs are compiled against, and the device as a file. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "../support/device.h"

#define CHECK_FIELD(type, field, offset) CHECK_EQ(offsetof(struct type, field), offset)

static const unsigned long commands[] = {
	TWHEEL_IOC_SUBMIT,	TWHEEL_IOC_GET,	   TWHEEL_IOC_LIST,	   TWHEEL_IOC_SET_EVENTFD,
	TWHEEL_IOC_CONFIGURE,	TWHEEL_IOC_INFO,   TWHEEL_IOC_TABLE_SETUP, TWHEEL_IOC_TABLE_RESERVE,
	TWHEEL_IOC_TABLE_FLUSH, TWHEEL_IOC_DUE_IN, TWHEEL_IOC_WAIT,
};

/* A command's number holds the size of its argument. */
TEST(abi_numbers_are_frozen)
{
	static const unsigned long numbers[] = {
		0x4018d701, 0xc028d702, 0xc018d703, 0x4004d704, 0x4020d705, 0x8040d706,
		0xc020d707, 0x4008d708, 0x4008d709, 0x8008d70a, 0x4008d70b,
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		CHECK_EQ(commands[i], numbers[i]);
	CHECK(TWHEEL_ABSENT == 0 && TWHEEL_PENDING == 1 && TWHEEL_EXPIRED == 2);
	CHECK(TWHEEL_OP_ARM == 1 && TWHEEL_OP_CANCEL == 2);
	CHECK(TWHEEL_F_ABS == 1 && TWHEEL_F_IF_ABSENT == 2);
	CHECK(TWHEEL_F_IF_PRESENT == 4 && TWHEEL_F_CELL == 8);
	CHECK_EQ(TWHEEL_LIST_TAKE, 1);
	CHECK(TWHEEL_FEATURE_CELLS == 1 && TWHEEL_FEATURE_TABLES == 2 && TWHEEL_FEATURE_FINE == 4);
	CHECK_EQ(TWHEEL_FEATURE_SIGNALS, 8);
	CHECK_EQ(TWHEEL_CONFIG_FINE, 1);
	CHECK_EQ(TWHEEL_NEVER, INT64_MAX);
	CHECK_EQ(TWHEEL_MAX_BATCH, 1048576);
}

TEST(abi_layouts_are_frozen)
{
	CHECK_FIELD(twheel_op, data, 8);
	CHECK_FIELD(twheel_op, time_ns, 16);
	CHECK_FIELD(twheel_op, interval_ns, 24);
	CHECK_FIELD(twheel_op, opcode, 32);
	CHECK_FIELD(twheel_op, clock, 33);
	CHECK_FIELD(twheel_op, flags, 34);
	CHECK_FIELD(twheel_op, cell, 36);
	CHECK_EQ(sizeof(struct twheel_event), 32);
	CHECK_FIELD(twheel_event, data, 8);
	CHECK_FIELD(twheel_event, deadline_ns, 16);
	CHECK_FIELD(twheel_event, overruns, 24);
	CHECK_FIELD(twheel_event, clock, 28);
	CHECK_FIELD(twheel_submit, results, 8);
	CHECK_FIELD(twheel_submit, count, 16);
	CHECK_FIELD(twheel_submit, flags, 20);
	CHECK_FIELD(twheel_list, cursor, 8);
	CHECK_FIELD(twheel_list, count, 16);
	CHECK_FIELD(twheel_list, flags, 20);
	CHECK_FIELD(twheel_config, max_timers, 8);
	CHECK_FIELD(twheel_config, cells, 16);
	CHECK_FIELD(twheel_config, flags, 20);
	CHECK_FIELD(twheel_info, tick_ns, 8);
	CHECK_FIELD(twheel_info, resolution_ns, 16);
	CHECK_FIELD(twheel_info, max_timers, 24);
	CHECK_FIELD(twheel_info, pending, 32);
	CHECK_FIELD(twheel_info, expired, 40);
	CHECK_FIELD(twheel_info, cells, 48);
	CHECK_FIELD(twheel_table_layout, clock, 4);
	CHECK_FIELD(twheel_table_layout, entries, 8);
	CHECK_FIELD(twheel_table_layout, entry_size, 12);
	CHECK_FIELD(twheel_table_layout, entries_offset, 16);
	CHECK_FIELD(twheel_table_layout, inbox_size, 20);
	CHECK_FIELD(twheel_table_layout, inbox_offset, 24);
	CHECK_FIELD(twheel_table_header, look_by_ns, 32);
	CHECK_FIELD(twheel_table_header, signalled_ns, 40);
	CHECK_FIELD(twheel_table_header, overdue_ns, 48);
	CHECK_FIELD(twheel_table_header, next_place, 64);
	CHECK_FIELD(twheel_entry, watch_ns, 8);
	CHECK_FIELD(twheel_table_range, count, 4);
}

TEST(abi_unknown_commands_get_enotty)
{
	char argument[256] = { 0 };
	int fd = open_queue();

	CHECK_EQ(call(fd, _IO(TWHEEL_IOC_TYPE, 0), argument), -ENOTTY);
	CHECK_EQ(call(fd, _IOR(TWHEEL_IOC_TYPE, 7, struct twheel_info), argument), -ENOTTY);
	CHECK_EQ(call(fd, TCGETS, argument), -ENOTTY);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		CHECK_EQ(call(fd, commands[i] + (8 << _IOC_SIZESHIFT), argument), -ENOTTY);
		CHECK_EQ(call(fd, commands[i] + (1 << _IOC_TYPESHIFT), argument), -ENOTTY);
		CHECK_EQ(call(fd, commands[i] ^ IOC_INOUT, argument), -ENOTTY);
	}
}

TEST(abi_bad_arguments_get_efault)
{
	int fd = open_queue();

	CHECK_EQ(arm(fd, 0, HOUR), TWHEEL_ABSENT);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		CHECK_EQ(call(fd, commands[i], NULL), -EFAULT);
		CHECK_EQ(call(fd, commands[i], map_before_hole(2)), -EFAULT);
	}
	CHECK_EQ(call(fd, TWHEEL_IOC_GET, map_read_only(NULL, 64)), -EFAULT);
	CHECK_EQ(call(fd, TWHEEL_IOC_DUE_IN, map_read_only(NULL, 64)), -EFAULT);
	CHECK_EQ(call(fd, TWHEEL_IOC_INFO, map_read_only(NULL, 64)), -EFAULT);
	CHECK_COUNTS(fd, 1, 0);
}

TEST(abi_arguments_are_read_and_written_no_further_than_their_size)
{
	int fd = open_queue();

	CHECK_EQ(arm(fd, 0, HOUR), TWHEEL_ABSENT);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		void *argument = map_before_hole(_IOC_SIZE(commands[i]));

		CHECK(call(fd, commands[i], argument) != -EFAULT);
	}
}

TEST(abi_inputs_may_be_read_only)
{
	struct twheel_op *op = map_read_only(&ARM(1, .time_ns = HOUR), sizeof(*op));
	struct twheel_submit request = { .ops = (uintptr_t)op, .count = 1 };
	struct twheel_config config = { .max_timers = 5 };
	int fd = open_queue();

	CHECK_EQ(call(fd, TWHEEL_IOC_SUBMIT, map_read_only(&request, sizeof(request))), 1);
	CHECK_EQ(call(fd, TWHEEL_IOC_CONFIGURE, map_read_only(&config, sizeof(config))), 0);
	CHECK_COUNTS(fd, 1, 0);
}

TEST(abi_write_is_refused)
{
	int fd = open_queue();

	CHECK_EQ(write(fd, &ARM(1, .time_ns = HOUR), sizeof(struct twheel_op)), -1);
	CHECK_EQ(errno, EINVAL);
	CHECK_COUNTS(fd, 0, 0);
}
