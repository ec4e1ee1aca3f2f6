/* SPDX-License-Identifier: MIT */
/* Acting as users who have a limit. For a GUEST_TEST(), which undoes set_limit(). */
#ifndef TWHEEL_TESTS_USERS_H
#define TWHEEL_TESTS_USERS_H

#include "guest.h"

#define USER 1234
#define OTHER_USER 1235

/* Also opens the device to everyone. */
void set_limit(int timers);

/* Root stays the saved user, so that the test can change back. */
void become(uid_t user);
int open_as(uid_t user);

/* How many timers a new queue of @user's can hold. Closes it again. */
int quota_left(uid_t user);

#endif
