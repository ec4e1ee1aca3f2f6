/* SPDX-License-Identifier: MIT */
/* The benchmark's load generator, on hiredis. */
#ifndef TWHEELD_BENCH_CLIENT_H
#define TWHEELD_BENCH_CLIENT_H

#include <hiredis/hiredis.h>

#define PAYLOAD "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* These end the program if anything fails, an error reply included. */
redisContext *dial(const char *socket);
redisReply *next_reply(redisContext *connection);
void skip_replies(redisContext *connection, long count);
redisReply *ask(redisContext *connection, const char *format, ...);

/* The wall clock, in milliseconds. */
double now(void);

/* Adds @count messages while consuming them in @style. Returns messages a second. */
double measure_flow(const char *socket, const char *style, long count, long batch, long consumers);

#endif
