// SPDX-License-Identifier: MIT
#include "device.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

int64_t round_up(int64_t ns, int64_t step)
{
	return (ns + step - 1) / step * step;
}

int64_t random_below(int64_t bound)
{
	return test_random() % bound;
}

bool untouched(const void *memory, size_t size)
{
	const unsigned char *bytes = memory;

	return !size || (bytes[0] == POISON && !memcmp(bytes, bytes + 1, size - 1));
}

void *map_before_hole(size_t size)
{
	size_t page = getpagesize(), whole = round_up(size, page);
	char *start = mmap(NULL, whole + page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			   -1, 0);

	CHECK(start != MAP_FAILED);
	CHECK(!mprotect(start + whole, page, PROT_NONE));
	return start + whole - size;
}

void *map_read_only(const void *contents, size_t size)
{
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(copy != MAP_FAILED);
	if (contents)
		memcpy(copy, contents, size);
	CHECK(!mprotect(copy, size, PROT_READ));
	return copy;
}

static int open_device(int flags)
{
	int fd = open(DEVICE, O_RDWR | flags);

	if (fd < 0)
		FAIL("cannot open %s; run this test through scripts/vm", DEVICE);
	return fd;
}

int open_queue(void)
{
	return open_device(O_NONBLOCK);
}

int open_blocking_queue(void)
{
	return open_device(0);
}

int call(int fd, unsigned long command, void *argument)
{
	int result = ioctl(fd, command, argument);

	return result < 0 ? -errno : result;
}

int submit(int fd, const struct twheel_op *ops, uint32_t count, int32_t *results)
{
	struct twheel_submit request = { (uintptr_t)ops, (uintptr_t)results, count, 0 };

	return call(fd, TWHEEL_IOC_SUBMIT, &request);
}

int apply(int fd, struct twheel_op op)
{
	int32_t results[2] = { POISON32, POISON32 };
	int applied = submit(fd, &op, 1, results);

	CHECK_EQ(applied, results[0] < 0 ? results[0] : 1);
	CHECK_LE(results[0], TWHEEL_EXPIRED);
	CHECK_EQ(results[1], POISON32);
	return results[0];
}

int arm(int fd, uint64_t key, int64_t delay_ns)
{
	return apply(fd, ARM(key, .time_ns = delay_ns));
}

int arm_at(int fd, uint64_t key, int clock, int64_t deadline_ns)
{
	return apply(fd, ARM(key, .time_ns = deadline_ns, .clock = clock, .flags = TWHEEL_F_ABS));
}

int cancel(int fd, uint64_t key)
{
	return apply(fd, CANCEL(key));
}

size_t try_range(int fd, struct twheel_op op, size_t count)
{
	struct twheel_op ops[500];
	size_t done = 0;

	while (done < count) {
		int batch = count - done < ARRAY_SIZE(ops) ? count - done : ARRAY_SIZE(ops);
		int applied;

		for (int i = 0; i < batch; i++, op.key++)
			ops[i] = op;
		applied = submit(fd, ops, batch, NULL);
		done += applied < 0 ? 0 : applied;
		if (applied != batch)
			break;
	}
	return done;
}

void apply_range(int fd, struct twheel_op op, size_t count)
{
	CHECK_EQ(try_range(fd, op, count), count);
}

int get(int fd, uint64_t key, struct twheel_op *op)
{
	int state;

	memset(op, POISON, sizeof(*op));
	op->key = key;
	state = call(fd, TWHEEL_IOC_GET, op);
	CHECK_EQ(op->key, key);
	if (state > 0) {
		CHECK_EQ(op->opcode, TWHEEL_OP_ARM);
		CHECK_EQ(op->flags & ~TWHEEL_F_CELL, TWHEEL_F_ABS);
	} else {
		CHECK(untouched(&op->data, sizeof(*op) - sizeof(op->key)));
	}
	return state;
}

int state_of(int fd, uint64_t key)
{
	struct twheel_op op;

	return get(fd, key, &op);
}

int64_t deadline_of(int fd, uint64_t key)
{
	struct twheel_op op;

	CHECK_GE(get(fd, key, &op), TWHEEL_PENDING);
	return op.time_ns;
}

int list(int fd, uint64_t *cursor, struct twheel_op *ops, uint32_t count, uint32_t flags)
{
	struct twheel_list request = { (uintptr_t)ops, cursor ? *cursor : 0, count, flags };
	int written = call(fd, TWHEEL_IOC_LIST, &request);

	CHECK_LE(written, count);
	if (cursor)
		*cursor = request.cursor;
	return written;
}

int configure(int fd, struct twheel_config config)
{
	return call(fd, TWHEEL_IOC_CONFIGURE, &config);
}

struct twheel_info info_of(int fd)
{
	struct twheel_info info;

	memset(&info, POISON, sizeof(info));
	CHECK_EQ(call(fd, TWHEEL_IOC_INFO, &info), 0);
	CHECK_EQ(info.reserved[0] | info.reserved[1] | info.reserved[2], 0);
	return info;
}

void check_counts(const char *file, int line, int fd, uint64_t pending, uint64_t expired)
{
	struct twheel_info info = info_of(fd);

	if (info.pending != pending || info.expired != expired)
		test_fail(file, line, "%llu pending and %llu expired, not %llu and %llu",
			  info.pending, info.expired, (unsigned long long)pending,
			  (unsigned long long)expired);
}

int set_eventfd(int fd, int32_t eventfd)
{
	return call(fd, TWHEEL_IOC_SET_EVENTFD, &eventfd);
}

atomic_int_least64_t *map_cells(int fd, uint32_t count)
{
	void *cells;

	CHECK_EQ(configure(fd, CONFIG(.cells = count)), 0);
	cells = mmap(NULL, count * sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(cells != MAP_FAILED);
	return cells;
}

int read_events(int fd, struct twheel_event *events, size_t count)
{
	ssize_t size;
	int got;

	memset(events, POISON, count * sizeof(*events));
	size = read(fd, events, count * sizeof(*events));
	if (size < 0)
		return -errno;
	CHECK(size && size % sizeof(*events) == 0);
	got = size / sizeof(*events);
	for (int i = 0; i < got; i++)
		CHECK_EQ(events[i].reserved[0] | events[i].reserved[1] | events[i].reserved[2], 0);
	CHECK(untouched(events + got, (count - got) * sizeof(*events)));
	return got;
}

struct twheel_event next_event(int fd)
{
	struct twheel_event event;
	int got;

	do {
		CHECK(readable(fd, PATIENCE));
		got = read_events(fd, &event, 1);
	} while (got == -EAGAIN);
	CHECK_EQ(got, 1);
	CHECK_GE(now_on(event.clock), event.deadline_ns);
	return event;
}

size_t drain(int fd)
{
	struct twheel_event events[256];
	size_t total = 0;
	int got;

	while ((got = read_events(fd, events, ARRAY_SIZE(events))) > 0)
		total += got;
	CHECK_EQ(got, -EAGAIN);
	return total;
}

void await_expired(int fd, uint64_t count)
{
	int64_t end = now() + PATIENCE;

	while (info_of(fd).expired < count) {
		CHECK_LE(now(), end);
		sleep_for(2 * MSEC);
	}
}
