/* SPDX-License-Identifier: MIT */
/*
 * A request is the line "ID MILLISECONDS", which stands for that much waiting on a back end. It
 * gets exactly one answer: "ID done", "ID timeout", "ID busy" or "ID shutdown".
 */
#ifndef TWHEEL_EXAMPLES_RPC_SERVER_H
#define TWHEEL_EXAMPLES_RPC_SERVER_H

#include <twheel.h>

#define REQUEST_TIMEOUT_NS (30 * TWHEEL_SEC)
#define IDLE_TIMEOUT_NS (1800 * TWHEEL_SEC)

struct server;

/* @manual is a test's clock, or NULL for the real one. */
struct server *server_start(struct twheel_manual *manual);

/* Takes over a connected socket. */
void server_admit(struct server *server, int fd);

/* Answers every request that it has read, closes every connection, and frees the server. */
void server_stop(struct server *server);

#endif
