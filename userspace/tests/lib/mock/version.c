// SPDX-License-Identifier: MIT
/* The library's check of the module's version. The linker puts a mock in the place of ioctl(). */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <twheel.h>

#include "../../support/harness.h"

static uint64_t features;

int mock_ioctl(int fd, unsigned long number, struct twheel_info *info) __asm__("__wrap_ioctl");

int mock_ioctl(int fd, unsigned long number, struct twheel_info *info)
{
	*info = (struct twheel_info){ .features = features };
	return 0;
}

TEST(version_an_older_module_is_refused_at_once)
{
	int fd = open("/dev/null", O_RDWR);
	struct twheel *queue;

	features = TWHEEL_FEATURE_CELLS | TWHEEL_FEATURE_TABLES | TWHEEL_FEATURE_FINE;
	CHECK_EQ(twheel_adopt(&queue, fd), -ENOTTY);
	CHECK(strstr(twheel_strerror(-ENOTTY), "reload"));
	features |= TWHEEL_FEATURE_SIGNALS;
	CHECK_EQ(twheel_adopt(&queue, fd), 0);
	twheel_close(queue);
}
