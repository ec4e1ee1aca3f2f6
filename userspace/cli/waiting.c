// SPDX-License-Identifier: MIT
/*
 * A queue keeps no order within a tick, and a crowded tick expires in several slices. So a line
 * whose event has come is held until the events of its whole tick have, and they are then sorted.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "waiting.h"

struct tick {
	struct table_node node; /* first, so that a node is its tick */
	struct tick_name {
		int64_t clock, number;
	} name;
	size_t awaited;
	struct line *held;
};

/* Its address is its timer's key. */
struct line {
	struct table_node node; /* first, so that a node is its line */
	union {
		struct tick *tick; /* until its event is read */
		struct line *next_held;
	};
	int64_t deadline_ns;
	uint64_t number;
	uint16_t op_index; /* where its arming is or was in ops */
	uint8_t clock;
	char key_and_text[]; /* two strings */
};

void waiting_init(struct waiting *waiting, struct twheel *queue)
{
	*waiting = (struct waiting){ .queue = queue, .resolution_ns = queue_resolution(queue) };
	table_init(&waiting->lines);
	table_init(&waiting->ticks);
}

void waiting_destroy(struct waiting *waiting)
{
	table_destroy(&waiting->lines);
	table_destroy(&waiting->ticks);
	free(waiting->due);
}

static struct tick *join_tick(struct waiting *waiting, const struct line *line)
{
	struct tick_name name = { line->clock, (line->deadline_ns - 1) / waiting->resolution_ns };
	struct tick *tick = (struct tick *)table_find(&waiting->ticks, &name, sizeof(name));

	if (!tick) {
		tick = must_resize(NULL, 1, sizeof(*tick));
		*tick = (struct tick){ .name = name };
		table_add(&waiting->ticks, &tick->node, &tick->name, sizeof(name));
	}
	tick->awaited++;
	return tick;
}

static void leave_tick(struct waiting *waiting, struct tick *tick)
{
	if (--tick->awaited)
		return;
	for (struct line *line = tick->held; line; line = line->next_held) {
		if (waiting->due_count == waiting->due_capacity) {
			waiting->due_capacity = waiting->due_capacity * 2 + WAITING_BATCH;
			waiting->due = must_resize(waiting->due, waiting->due_capacity,
						   sizeof(*waiting->due));
		}
		waiting->due[waiting->due_count++] = line;
	}
	table_remove(&waiting->ticks, &tick->node);
	free(tick);
}

static void forget_line(struct waiting *waiting, struct line *line)
{
	table_remove(&waiting->lines, &line->node);
	leave_tick(waiting, line->tick);
	free(line);
}

static void submit(struct waiting *waiting)
{
	for (size_t done = 0; done < waiting->op_count;) {
		const struct twheel_op *op = &waiting->ops[done];
		int applied = twheel_apply_many(waiting->queue, op, waiting->op_count - done, NULL);
		struct line *line = (struct line *)(uintptr_t)op->key;

		if (applied < 0 && op->opcode == TWHEEL_OP_ARM) {
			complain("line %" PRIu64 ": %s", line->number, twheel_strerror(applied));
			waiting->refused = true;
			forget_line(waiting, line);
			applied = 1;
		}
		done += must(applied, "cancel a timer");
	}
	waiting->op_count = 0;
}

static void cancel_line(struct waiting *waiting, struct line *line)
{
	size_t index = line->op_index;

	/* Overwriting an arming that has not been submitted keeps each one left to a live line. */
	if (index >= waiting->op_count || waiting->ops[index].key != (uintptr_t)line)
		index = waiting->op_count++;
	waiting->ops[index] = twheel_op_cancel((uintptr_t)line);
	forget_line(waiting, line);
}

static void add_line(struct waiting *waiting, const struct request *request, int64_t now_ns)
{
	size_t size = sizeof(struct line) + request->key_size + request->text_size + 2;
	struct line *line = must_resize(NULL, 1, size);
	char *at = mempcpy(line->key_and_text, request->key, request->key_size);

	*at++ = '\0';
	at = mempcpy(at, request->text, request->text_size);
	*at = '\0';
	line->number = request->line_number;
	line->clock = request->kind == REQUEST_AT ? CLOCK_REALTIME : CLOCK_MONOTONIC;
	line->deadline_ns = request->time_ns;
	if (request->kind == REQUEST_DELAY &&
	    __builtin_add_overflow(request->time_ns, now_ns, &line->deadline_ns))
		line->deadline_ns = TWHEEL_NEVER;
	line->tick = join_tick(waiting, line);
	table_add(&waiting->lines, &line->node, line->key_and_text, request->key_size);

	line->op_index = waiting->op_count++;
	waiting->ops[line->op_index] = twheel_op_arm_at((uintptr_t)line, line->number, line->clock,
							line->deadline_ns);
}

void waiting_apply(struct waiting *waiting, const struct request *request, int64_t now_ns)
{
	struct table_node *earlier;

	if (waiting->op_count + 2 > WAITING_BATCH)
		submit(waiting);
	earlier = table_find(&waiting->lines, request->key, request->key_size);
	if (earlier)
		cancel_line(waiting, (struct line *)earlier);
	if (request->kind != REQUEST_CANCEL)
		add_line(waiting, request, now_ns);
}

static void collect(struct waiting *waiting)
{
	struct twheel_event events[WAITING_BATCH];
	int count;

	do {
		count = twheel_read(waiting->queue, events, WAITING_BATCH, 0);
		if (count != -EINTR)
			must(count, "read the queue");
		for (int i = 0; i < count; i++) {
			struct line *line = (struct line *)(uintptr_t)events[i].key;
			struct tick *tick = line->tick;

			table_remove(&waiting->lines, &line->node);
			line->next_held = tick->held;
			tick->held = line;
			leave_tick(waiting, tick);
		}
	} while (count == WAITING_BATCH);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = *(struct line *const *)left, *b = *(struct line *const *)right;

	return a->deadline_ns != b->deadline_ns ? COMPARE(a->deadline_ns, b->deadline_ns) :
						  COMPARE(a->number, b->number);
}

void waiting_deliver(struct waiting *waiting, void (*print)(const char *key, const char *text))
{
	int64_t to_realtime_ns;

	submit(waiting);
	collect(waiting);
	if (!waiting->due_count)
		return;

	to_realtime_ns = twheel_now(CLOCK_REALTIME) - twheel_now(CLOCK_MONOTONIC);
	for (size_t i = 0; i < waiting->due_count; i++) {
		if (waiting->due[i]->clock == CLOCK_MONOTONIC)
			waiting->due[i]->deadline_ns += to_realtime_ns;
	}
	qsort(waiting->due, waiting->due_count, sizeof(*waiting->due), compare_lines);
	for (size_t i = 0; i < waiting->due_count; i++) {
		struct line *line = waiting->due[i];

		print(line->key_and_text, line->key_and_text + line->node.name_size + 1);
		free(line);
	}
	waiting->due_count = 0;
}
