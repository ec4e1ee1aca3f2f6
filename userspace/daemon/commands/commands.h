/* SPDX-License-Identifier: MIT */
/* Each command checks its arguments, calls the rules in db.h and writes one reply. */
#ifndef TWHEELD_COMMANDS_H
#define TWHEELD_COMMANDS_H

#include "../client/client.h"

enum command_flags {
	BEFORE_AUTH = 1 << 0,
	WHILE_SUBSCRIBED = 1 << 1,
	CHANGES_CONNECTION = 1 << 2, /* it changes the client's state, and never the store */
	NAMES_QUEUE = 1 << 3, /* its first argument, if it has one, is the name of a queue */
	NOT_IN_TRANSACTION = 1 << 4, /* MULTI refuses it, since a rollback could not undo it */
	NEVER_QUEUED = 1 << 5, /* it runs at once, even after MULTI */
	READS_HEAD = 1 << 6, /* dead messages at the head of the queue must be removed first */
	IGNORES_BACKLOG = 1 << 7, /* a transaction may run it while its queue has a backlog */
};

/* One execution of a command. */
struct call {
	struct client *client;
	struct db *db;
	struct output *output;
	const struct command *command;
	size_t argc;
	const struct slice *argv;
	size_t request_size;
	struct queue *queue; /* set if the command has NAMES_QUEUE */
	bool in_transaction; /* run by EXEC, so it cannot wait */
};

struct command {
	const char *name;
	void (*run)(struct call *call);
	unsigned int min_argc, max_argc;
	unsigned int flags;
};

#define ANY MAX_ARGUMENTS

/* The version of Redis whose replies we follow. Clients choose their commands by it. */
#define REDIS_VERSION "7.0.0"

/* Each table ends with a command that has no name. */
extern const struct command message_commands[], queue_commands[], inspection_commands[],
	key_commands[], subscription_commands[], handshake_commands[], info_commands[];

/* Returns NULL for an unknown command, which command_execute() answers with an error. */
const struct command *command_find(struct slice name);
void command_execute(struct client *client, const struct command *command,
		     const struct request *request);

/* Answers a command whose commit failed, and which has been rolled back. */
void command_fail(struct client *client, const struct command *command, const char *why);

void multi_begin(struct call *call);
void multi_discard(struct call *call);
void multi_enqueue(struct call *call);
void multi_close(struct client *client);

/* Returns whether the transaction would still be within the limits on one request. */
bool multi_fits(const struct client *client, const struct request *request);

/* Refuses a command in a transaction, because it would have to wait or to run in steps. */
void reply_too_much_work(struct call *call);

void reply_unknown_subcommand(struct call *call);

/* Replies with an error, and returns false, unless @name has 1 to MAX_NAME_SIZE bytes. */
bool check_name(struct call *call, const char *what, struct slice name);

/* An array of messages, schedules or queues that is being written to a reply. */
struct listing {
	struct db *db;
	struct output *output;
	size_t start; /* where in @output the header belongs */
	int64_t count, wanted;
	size_t expected_size; /* bytes that the elements of a read-ahead pass will take */
};

extern const char *const reason_names[REASON_COUNT];

const char *state_name(const struct db *db, const struct item *message);
void reply_unless_empty(struct output *output, struct slice value);
struct listing listing_start(struct client *client, int64_t wanted);
bool listing_wants_more(const struct listing *listing);
void listing_add(struct listing *listing, const struct item *message, const struct message_row *row,
		 const char *receipt);

void dq_redrive(struct call *call);
void take_messages(struct client *client, struct queue *queue, const struct take_options *options);

/* Tells subscribers that @key has expired. @context is the struct shared_state. */
void publish_expiry(void *context, struct slice key);
void drop_subscriptions(struct client *client);

/* A subscribed RESP2 client cannot tell replies from notices, so most commands are refused. */
static inline bool is_resp2_subscriber(const struct client *client)
{
	return client->subscription_count && !client->output.resp3;
}

/* An option that a DQ command accepts. */
struct option {
	const char *name;
	enum {
		OPTION_FLAG,
		OPTION_TEXT,
		OPTION_COUNT,
		OPTION_DURATION,
		OPTION_INSTANT,
		OPTION_PAIR /* two durations, or the word DEFAULT, which gives -1 */
	} type;
	int64_t min;
	int excludes; /* options that have the same nonzero value here exclude each other */

	/* The parser fills in what the client sent. */
	bool given;
	struct slice text;
	int64_t integer, second;
};

static inline int64_t integer_or(const struct option *option, int64_t fallback)
{
	return option->given ? option->integer : fallback;
}

/* Some clients keep numbers in doubles, which are exact up to this. In ms it is 285,000 years. */
#define MAX_OPTION_INTEGER ((1LL << 53) - 1)

/* These reply with an error when they return false. */
bool parse_bounded(struct call *call, const struct option *option, struct slice text,
		   int64_t *value);
bool parse_option_list(struct call *call, size_t first, struct option *const *options);

/* Reads the arguments from @first on into the given options. A NULL ends that list early. */
#define parse_options(call, first, ...) \
	parse_option_list(call, first, (struct option *[]){ __VA_ARGS__, NULL })

#endif
