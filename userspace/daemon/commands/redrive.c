// SPDX-License-Identifier: MIT
/*
 * DQ.REDRIVE, which works in steps. It first collects the queue's messages in a binary heap, the
 * plan, and then tries each once, oldest first. Without a plan, every step would have to skip again
 * all the dead letters that cannot be redriven.
 */
#include "commands.h"

/* If the plan reaches this size, it is carried out before the scan goes on. */
#define MAX_PLAN_SIZE (32 * MIB)

/* Identifies a message without a pointer, because the message may be freed between steps. */
struct entry {
	int64_t number;
	struct digest digest;
};

static void push_entry(struct buffer *buffer, struct entry entry)
{
	size_t at = buffer->size / sizeof(entry);
	struct entry *entries = (struct entry *)buffer_reserve(buffer, sizeof(entry)) - at;

	buffer->size += sizeof(entry);
	for (; at && entries[(at - 1) / 2].number > entry.number; at = (at - 1) / 2)
		entries[at] = entries[(at - 1) / 2];
	entries[at] = entry;
}

static void plan_message(void *context, struct item *message)
{
	struct call *call = context;

	push_entry(&call->client->plan.entries, (struct entry){ message->number, message->digest });
	if (call->in_transaction)
		call->db->budget -= message->pages;
}

static void pop_entry(struct buffer *buffer)
{
	struct entry *entries = (void *)buffer->data;
	size_t count = buffer->size / sizeof(*entries) - 1, at = 0;

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && entries[child + 1].number < entries[child].number;
		if (entries[child].number > entries[count].number)
			break;
		entries[at] = entries[child];
	}
	entries[at] = entries[count];
	buffer->size -= sizeof(*entries);
}

static void extend_plan(struct call *call, struct redrive_plan *plan)
{
	db_spend(call->db, 1);
	plan->cursor = index_scan(&call->queue->messages, plan->cursor, plan_message, call);
	plan->complete = !plan->cursor || plan->entries.size >= MAX_PLAN_SIZE;
}

/* Returns NULL if the dead letter is gone, or must stay where it is. */
static struct item *find_letter(const struct call *call, const struct entry *entry)
{
	struct item *letter = index_find(&call->queue->messages, &entry->digest, entry->number - 1);

	if (!letter || letter->number != entry->number || letter->state == ITEM_LEASED ||
	    message_is_purged(letter))
		return NULL;
	return letter;
}

/*
 * Tells a remote store which rows will be read next. A heap yields only its first element, so the
 * next @wanted are taken out and put back.
 */
static void read_ahead(struct call *call, struct buffer *buffer, size_t wanted)
{
	struct entry next[STEP_WORK];
	size_t count = 0;

	for (; buffer->size && count < MIN(wanted, STEP_WORK); pop_entry(buffer)) {
		struct item *letter = find_letter(call, (const void *)buffer->data);

		memcpy(&next[count++], buffer->data, sizeof(*next));
		if (letter)
			item_expect(call->db, letter);
	}
	while (count)
		push_entry(buffer, next[--count]);
}

static void try_letter(struct call *call, const struct entry *entry)
{
	struct item *letter = find_letter(call, entry);
	struct message_row row;

	db_spend(call->db, 1);
	if (!letter)
		return;
	db_spend(call->db, letter->pages);
	call->db->rows->read_message(call->db->store, letter->number, &row);
	if (row.source.size)
		call->client->messages_done += message_redrive(call->db, letter,
							       queue_get(call->db, row.source));
}

/* Returns false if the command has been deferred or refused. */
static bool redrive(struct call *call, int64_t wanted)
{
	struct redrive_plan *plan = &call->client->plan;
	size_t tried = 0;

	while (call->client->messages_done < wanted) {
		/* A transaction can be refused only while it has changed nothing. */
		bool must_finish = call->in_transaction && plan->complete;

		if (plan->complete && !plan->entries.size && !plan->cursor)
			break;
		if (call->db->budget <= 0 && !must_finish) {
			if (call->in_transaction)
				reply_too_much_work(call);
			else
				call->client->deferred = true;
			return false;
		}
		if (!plan->complete || !plan->entries.size) {
			extend_plan(call, plan);
		} else {
			if (!tried++ && call->db->store->is_remote)
				read_ahead(call, &plan->entries,
					   wanted - call->client->messages_done);
			try_letter(call, (const void *)plan->entries.data);
			pop_entry(&plan->entries);
		}
	}
	return true;
}

void dq_redrive(struct call *call)
{
	struct option count = { .name = "COUNT", .type = OPTION_COUNT, .min = 1 };
	struct client *client = call->client;

	if (!parse_options(call, 2, &count))
		return;
	if (redrive(call, integer_or(&count, INT64_MAX)))
		reply_integer(call->output, client->messages_done);
	if (client->deferred)
		return;
	client->messages_done = 0;
	client_drop_plan(client);
}
