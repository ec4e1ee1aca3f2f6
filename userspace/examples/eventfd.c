// SPDX-License-Identifier: MIT
/* One eventfd wakes a thread for two queues, as it would for any other source of work. */
#include <stdio.h>
#include <sys/eventfd.h>

#include "check.h"

int main(void)
{
	int doorbell = eventfd(0, EFD_CLOEXEC);
	struct twheel *queues[2];

	if (doorbell < 0)
		err(1, "eventfd");
	for (int i = 0; i < 2; i++) {
		check(twheel_open(&queues[i], TWHEEL_BACKEND_KERNEL, 0));
		check(twheel_set_eventfd(queues[i], doorbell));
		check(twheel_arm(queues[i], 7, 0, (i + 1) * 100 * TWHEEL_MSEC));
	}

	for (int left = 2; left;) {
		struct twheel_event event;
		eventfd_t rings;

		/* Its count is not the number of events, so read each queue until it is empty. */
		eventfd_read(doorbell, &rings);
		for (int i = 0; i < 2; i++)
			for (; check(twheel_read(queues[i], &event, 1, 0)); left--)
				printf("queue %d: timer %d expired\n", i, (int)event.key);
	}
	twheel_close(queues[0]);
	twheel_close(queues[1]);
	return 0;
}
