// SPDX-License-Identifier: MIT
/* Queueing the commands between MULTI and EXEC, as the bytes that the client sent. */
#include "commands.h"

void multi_begin(struct call *call)
{
	struct transaction *transaction = &call->client->transaction;

	if (transaction->open) {
		reply_error(call->output, "ERR MULTI calls can not be nested");
		return;
	}
	transaction->open = true;
	reply_status(call->output, "OK");
}

/* The queued bytes stay until the commit, in case the client is rolled back. */
void multi_close(struct client *client)
{
	client->transaction = (struct transaction){ .start = client->queued.size };
}

void multi_discard(struct call *call)
{
	if (call->client->transaction.open)
		reply_status(call->output, "OK");
	else
		reply_error(call->output, "ERR DISCARD without MULTI");
	multi_close(call->client);
}

void multi_enqueue(struct call *call)
{
	struct client *client = call->client;
	struct transaction *transaction = &client->transaction;

	if (!transaction->aborted) {
		buffer_append(&client->queued, client->input.data + client->consumed,
			      call->request_size);
		transaction->commands++;
		transaction->arguments += call->argc;
	}
	reply_status(call->output, "QUEUED");
}

bool multi_fits(const struct client *client, const struct request *request)
{
	const struct transaction *transaction = &client->transaction;

	return transaction->arguments + request->argc <= MAX_ARGUMENTS &&
	       client->queued.size - transaction->start + request->size <= MAX_REQUEST_SIZE;
}

void reply_too_much_work(struct call *call)
{
	reply_error(call->output,
		    "TRYAGAIN '%s' needs more work than a transaction may do; send it by itself",
		    call->command->name);
}
