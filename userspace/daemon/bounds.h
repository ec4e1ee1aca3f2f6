/* SPDX-License-Identifier: MIT */
/* The limits that docs/twheeld.md states. */
#ifndef TWHEELD_BOUNDS_H
#define TWHEELD_BOUNDS_H

#include "base.h"

#define MAX_ARGUMENT_SIZE (16 * MIB)
#define MAX_ARGUMENTS 131072
#define MAX_REQUEST_SIZE (48 * MIB)
#define MAX_INLINE_SIZE (64 * KIB)
#define MAX_NAME_SIZE 1024 /* of a queue, channel, pattern, cron expression or client */
#define MAX_ERROR_SIZE (4 * KIB) /* of the text that DQ.NACK's ERROR stores */
#define MAX_SUBSCRIPTIONS 1024
#define MAX_CLIENTS 10000

/* No message or schedule is added to a reply that has reached this size. */
#define FULL_REPLY_SIZE (16 * MIB)

/* These limit a client's input that cannot run yet, and separately its unread output. */
#define MAX_CLIENT_BUFFER (64 * MIB)
#define MAX_BUFFER_BEFORE_AUTH (64 * KIB)
#define MAX_ARGUMENTS_BEFORE_AUTH 16
#define MAX_PASSWORD_SIZE (4 * KIB)

/* If all clients' buffers together exceed this, the client that holds the most is closed. */
#define MAX_BUFFERED (256 * MIB)

/* A client that is over its output limit, or is being closed, must read something this often. */
#define SEND_TIMEOUT_MS 3000

#endif
