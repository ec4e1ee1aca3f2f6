// SPDX-License-Identifier: MIT
#include "entries.h"

#include <sys/mman.h>

static struct twheel *queue_of(struct entries *entries)
{
	return twheel_table_queue(entries->table);
}

struct entries *entries_new(void)
{
	struct entries *entries = mmap(NULL, sizeof(*entries), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct twheel_config config = random_resolution();

	CHECK(entries != MAP_FAILED);
	entries->clock = all_clocks[random_below(CLOCK_COUNT)];
	entries->spacing = 1 + random_below(8);
	CHECK_EQ(twheel_table_open(&entries->table, backend_under_test(), entries->clock,
				   MAX_KEYS * entries->spacing, 0),
		 0);
	CHECK_EQ(twheel_configure(queue_of(entries), &config), 0);
	return entries;
}

void entries_free(struct entries *entries)
{
	twheel_table_close(entries->table);
	CHECK(!munmap(entries, sizeof(*entries)));
}

static uint64_t weight(uint32_t slot, int64_t deadline_ns)
{
	return slot < CONTESTED_KEYS ? deadline_ns != 0 : deadline_ns;
}

/* A call found @state, and left @deadline_ns. */
static void account(struct entries *entries, uint32_t slot, int state, int64_t deadline_ns)
{
	int64_t was = 1;

	CHECK(state == TWHEEL_ABSENT || state == TWHEEL_PENDING);
	if (slot >= CONTESTED_KEYS) {
		was = entries->last_armed[slot];
		entries->last_armed[slot] = deadline_ns;
		CHECK(state == TWHEEL_PENDING ? was : was <= now_on(entries->clock));
	}
	entries->unanswered[slot] += weight(slot, deadline_ns) -
				     (state == TWHEEL_PENDING ? was : 0);
}

void entries_arm(struct entries *entries, uint32_t slot, int64_t deadline_ns, bool renewal)
{
	int state = (renewal ? twheel_table_renew : twheel_table_arm)(entries->table,
								      slot * entries->spacing,
								      deadline_ns);

	if (deadline_ns < 1)
		deadline_ns = 1;
	account(entries, slot, state, renewal && state == TWHEEL_ABSENT ? 0 : deadline_ns);
}

void entries_cancel(struct entries *entries, uint32_t slot)
{
	account(entries, slot, twheel_table_cancel(entries->table, slot * entries->spacing), 0);
}

void entries_get(struct entries *entries, uint32_t slot)
{
	int64_t deadline = entries->last_armed[slot];
	struct twheel_op op;
	int state = twheel_get(queue_of(entries), slot * entries->spacing, &op);

	CHECK_GE(state, 0);
	if (state != TWHEEL_ABSENT)
		CHECK_EQ(op.time_ns, deadline);
	if (state != TWHEEL_PENDING)
		CHECK_LE(deadline, now_on(entries->clock));
}

void entries_read(struct entries *entries, int count, int64_t timeout_ns)
{
	struct twheel_event events[MAX_CALL];
	int got = twheel_read(queue_of(entries), events, count, timeout_ns);
	int64_t after = now_on(entries->clock);

	CHECK(got >= 0 && got <= count);
	for (const struct twheel_event *event = events; event < events + got; event++) {
		uint64_t slot = event->key / entries->spacing;

		CHECK(slot < MAX_KEYS && event->key % entries->spacing == 0);
		CHECK(event->clock == entries->clock && !event->data && !event->overruns);
		CHECK(event->deadline_ns >= 1 && event->deadline_ns <= after);
		entries->unanswered[slot] -= weight(slot, event->deadline_ns);
	}
}

void entries_audit(struct entries *entries, uint32_t slots)
{
	int64_t horizon = now_on(entries->clock) + FAR / 2;
	struct twheel_info info;
	uint32_t far = 0;

	for (uint32_t slot = 0; slot < slots; slot++) {
		int64_t left = entries->last_armed[slot] > horizon ? entries->last_armed[slot] : 0;

		far += left != 0;
		while (entries->unanswered[slot] != (uint64_t)left) {
			int64_t start = now();

			entries_read(entries, MAX_CALL, PATIENCE);
			if (now() - start >= PATIENCE)
				FAIL("entry %u was lost or doubled", slot * entries->spacing);
		}
	}
	for (uint32_t slot = 0; slot < slots; slot++)
		CHECK(!entries->unanswered[slot] || entries->last_armed[slot] > horizon);
	CHECK_EQ(twheel_get_info(queue_of(entries), &info), 0);
	CHECK_EQ(info.pending, far);
	CHECK_EQ(info.expired, 0);
}
