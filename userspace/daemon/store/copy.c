// SPDX-License-Identifier: MIT
/* Copying a store from SQLite into PostgreSQL, in one transaction. */
#include "engine.h"

struct copy {
	struct store *to;
	size_t queues, messages, keys, schedules;
};

static void copy_queue(void *context, const struct queue_row *row)
{
	struct copy *copy = context;

	copy->to->engine->rows->put_queue(copy->to, row);
	copy->queues++;
}

static void copy_message(void *context, const struct message_row *row)
{
	struct copy *copy = context;

	copy->to->engine->rows->add_message(copy->to, row);
	copy->messages++;
}

static void copy_key(void *context, const struct key_row *row)
{
	struct copy *copy = context;

	copy->to->engine->rows->add_key(copy->to, row);
	copy->keys++;
}

static void copy_schedule(void *context, const struct schedule_row *row)
{
	struct copy *copy = context;

	copy->to->engine->rows->add_schedule(copy->to, row);
	copy->schedules++;
}

static bool copy_rows(struct store *from, struct copy *copy)
{
	struct store_visitor visitor = { copy, copy_queue, copy_message, copy_key, copy_schedule };
	const char *failure;
	enum copied copied = COPIED_MAYBE;

	/* The mark comes first, so that no crash leaves two stores that would both serve. */
	if (!from->engine->load(from, &visitor) || !sqlite_mark_copied(from, &copied))
		return false;
	failure = store_commit(copy->to);
	if (failure) {
		sqlite_mark_copied(from, &copied);
		return report("%s; nothing was copied", failure);
	}
	copied = COPIED_YES;
	report("copied %zu messages, %zu keys, %zu schedules and the settings of %zu queues",
	       copy->messages, copy->keys, copy->schedules, copy->queues);
	return sqlite_mark_copied(from, &copied);
}

bool store_copy(const struct store_options *options)
{
	struct store *from = sqlite_open(options, false);
	struct copy copy = { .to = from ? postgres_open(options, from) : NULL };
	bool copied = copy.to && copy_rows(from, &copy);

	if (copy.to)
		copy.to->engine->close(copy.to);
	if (from)
		from->engine->close(from);
	return copied;
}
