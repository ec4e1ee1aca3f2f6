// SPDX-License-Identifier: MIT
/* Reads through io_uring. Without liburing, which the static cross builds do not have. */
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../support/device.h"

struct ring {
	int fd;
	struct io_uring_params params;
	char *shared;
	struct io_uring_sqe *request;
};

static void *map_ring(const struct ring *ring, off_t offset)
{
	void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, offset);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* A ring for one request at a time. */
static struct ring open_ring(void)
{
	struct ring ring = { 0 };

	ring.fd = syscall(SYS_io_uring_setup, 1, &ring.params);
	CHECK(ring.fd >= 0 && ring.params.features & IORING_FEAT_SINGLE_MMAP);
	ring.shared = map_ring(&ring, IORING_OFF_SQ_RING);
	ring.request = map_ring(&ring, IORING_OFF_SQES);
	return ring;
}

static atomic_uint *word(const struct ring *ring, uint32_t offset)
{
	return (atomic_uint *)(ring->shared + offset);
}

static void start_read(struct ring *ring, int fd, void *buffer, size_t size)
{
	*ring->request = (struct io_uring_sqe){
		.opcode = IORING_OP_READ, .fd = fd, .addr = (uintptr_t)buffer, .len = size
	};
	atomic_fetch_add(word(ring, ring->params.sq_off.tail), 1);
	CHECK_EQ(syscall(SYS_io_uring_enter, ring->fd, 1, 0, 0, NULL, 0), 1);
}

static bool completed(const struct ring *ring)
{
	return *word(ring, ring->params.cq_off.head) != *word(ring, ring->params.cq_off.tail);
}

static int finish_read(struct ring *ring)
{
	struct io_uring_cqe *completions = (void *)(ring->shared + ring->params.cq_off.cqes);
	unsigned int head;

	while (!completed(ring))
		syscall(SYS_io_uring_enter, ring->fd, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);
	head = atomic_fetch_add(word(ring, ring->params.cq_off.head), 1);
	return completions[head % ring->params.cq_entries].res;
}

TEST(uring_reads_events_that_wait)
{
	struct ring ring = open_ring();
	struct twheel_event events[4] = { 0 };
	int fd = open_blocking_queue();

	apply_range(fd, ARM(5, .time_ns = 0), 3);
	start_read(&ring, fd, events, sizeof(*events) - 1);
	CHECK_EQ(finish_read(&ring), -EINVAL);
	start_read(&ring, fd, events, sizeof(events));
	CHECK_EQ(finish_read(&ring), 3 * sizeof(*events));
	CHECK_EQ(events[2].key, 7);
	CHECK_COUNTS(fd, 0, 0);
}

TEST(uring_read_waits_for_a_timer)
{
	struct ring ring = open_ring();
	struct twheel_event events[4] = { 0 };
	int fd = open_blocking_queue();

	for (int key = 1; key <= 3; key++) {
		start_read(&ring, fd, events, sizeof(events));
		sleep_for(5 * MSEC);
		CHECK(!completed(&ring));
		CHECK_EQ(arm(fd, key, 2 * MSEC), TWHEEL_ABSENT);
		CHECK_EQ(finish_read(&ring), sizeof(*events));
		CHECK_EQ(events[0].key, key);
	}
}
