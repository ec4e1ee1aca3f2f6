// SPDX-License-Identifier: MIT
#include "signals.h"

#include <fcntl.h>
#include <unistd.h>

static sigset_t block_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	CHECK(!pthread_sigmask(SIG_BLOCK, &set, NULL));
	return set;
}

int set_async(int fd, bool on)
{
	int flags = fcntl(fd, F_GETFL);

	return fcntl(fd, F_SETFL, on ? flags | O_ASYNC : flags & ~O_ASYNC) ? -errno : 0;
}

int ask_for_signals(int fd)
{
	block_signal();
	CHECK(!fcntl(fd, F_SETSIG, SIGRTMIN));
	CHECK(!fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, gettid() }));
	CHECK_EQ(set_async(fd, true), 0);
	return fd;
}

int take_signal(int64_t timeout_ns)
{
	sigset_t set = block_signal();
	siginfo_t info;

	if (sigtimedwait(&set, &info, &(struct timespec){ timeout_ns / SEC, timeout_ns % SEC }) <
	    0) {
		CHECK_EQ(errno, EAGAIN);
		return -1;
	}
	CHECK_EQ(info.si_code, POLL_IN);
	return info.si_fd;
}
