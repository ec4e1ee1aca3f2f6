// SPDX-License-Identifier: MIT
/* The device without the library: arm three timers, cancel one, and wait for two with epoll. */
#include <err.h>
#include <fcntl.h>
#include <linux/twheel.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MSEC 1000000LL

int main(void)
{
	struct twheel_op ops[] = {
		{ .opcode = TWHEEL_OP_ARM, .key = 1, .time_ns = 300 * MSEC },
		{ .opcode = TWHEEL_OP_ARM, .key = 2, .time_ns = 200 * MSEC },
		{ .opcode = TWHEEL_OP_ARM, .key = 3, .time_ns = 100 * MSEC },
		{ .opcode = TWHEEL_OP_CANCEL, .key = 2 },
	};
	struct twheel_submit submit = { .ops = (uintptr_t)ops, .count = 4 };
	struct epoll_event watch = { .events = EPOLLIN };
	int queue, epoll;

	queue = open("/dev/twheel", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (queue < 0)
		err(1, "/dev/twheel");
	epoll = epoll_create1(EPOLL_CLOEXEC);
	if (epoll < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, queue, &watch))
		err(1, "epoll");

	/* A call may apply only some; submitting the rest then gives the error. */
	while (submit.count) {
		int applied = ioctl(queue, TWHEEL_IOC_SUBMIT, &submit);

		if (applied < 0)
			err(1, "TWHEEL_IOC_SUBMIT");
		submit.ops += applied * sizeof(*ops);
		submit.count -= applied;
	}

	for (int left = 2; left;) {
		struct twheel_event events[64];
		ssize_t size;

		epoll_wait(epoll, &watch, 1, -1);
		size = read(queue, events, sizeof(events));
		for (int i = 0; i < size / (ssize_t)sizeof(*events); i++, left--)
			printf("timer %llu expired\n", (unsigned long long)events[i].key);
	}
	return 0;
}
