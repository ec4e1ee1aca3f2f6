// SPDX-License-Identifier: MIT
/* Opening a table, and the program's side of the protocol that <linux/twheel.h> describes. */
#include "table.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "backend.h"

/* Entries are reserved this many at a time, which is no more than a page of them. */
#define TABLE_BLOCK 256U

/* A thread takes a run of this many places in the inbox at a time, which is one cache line. */
#define RUN_LENGTH 16U

/* Tables share this many cursors. A thread that alternates between more makes more system calls. */
#define CURSORS 8U

/*
 * The cursor of a table on a manual clock, which always stays 0. Such a table takes its places one
 * by one, so that the order of its events does not depend on what the thread did with other tables.
 */
#define NO_RUNS CURSORS

#define MAX_BLOCKS_AHEAD 15U

/* Each is the next place in this thread's run, or a multiple of RUN_LENGTH if that is used up. */
static __thread uint32_t cursors[CURSORS + 1] FAST_TLS;

static size_t flags_size(const struct twheel_table *table)
{
	return table->layout.entries / TABLE_BLOCK + 1;
}

static int map_flags(struct twheel_table *table)
{
	void *flags = mmap(NULL, flags_size(table), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (flags == MAP_FAILED)
		return -errno;
	/* A forked child then finds nothing reserved, asks the back end, and gets -ECHILD. */
	if (!table->queue->shared)
		madvise(flags, flags_size(table), MADV_WIPEONFORK);
	table->reserved = flags;
	return 0;
}

int twheel_table_map(struct twheel *queue, struct twheel_table_layout *layout, void **memory)
{
	int error = queue_command(queue, TWHEEL_IOC_TABLE_SETUP, layout);
	size_t size = layout->entries_offset + (size_t)layout->entries * layout->entry_size;

	return error ?: queue->ops->map(queue, size, memory);
}

/* Makes a handle that owns @queue. If @entries is 0, @queue must be a table already. */
static int new_table(struct twheel_table **result, struct twheel *queue, int clock,
		     uint32_t entries)
{
	static unsigned int opened;
	struct twheel_table *table = malloc(sizeof(*table));
	void *memory;
	int error;

	if (!table)
		return -ENOMEM;
	*table = (struct twheel_table){
		.layout = { .version = TWHEEL_TABLE_VERSION, .clock = clock, .entries = entries },
		.cursor = __atomic_fetch_add(&opened, 1, __ATOMIC_RELAXED) % CURSORS,
		.queue = queue,
	};
	if (queue->manual)
		table->cursor = NO_RUNS;
	queue->table = table;
	error = twheel_table_map(queue, &table->layout, &memory) ?: map_flags(table);
	if (error) {
		free(table);
		return error;
	}
	table->header = memory;
	table->inbox = memory + table->layout.inbox_offset;
	table->inbox_mask = table->layout.inbox_size - 1;
	table->entries = memory + table->layout.entries_offset;
	*result = table;
	return 0;
}

/* Makes a table of a new queue, which it closes if it fails. */
static int make_table(struct twheel_table **table, struct twheel *queue, int clock,
		      uint32_t entries)
{
	bool valid = entries && entries <= TWHEEL_MAX_ENTRIES;
	int error = valid ? new_table(table, queue, clock, entries) : -EINVAL;

	if (error)
		twheel_close(queue);
	return error;
}

int twheel_table_open(struct twheel_table **table, enum twheel_backend backend, int clock,
		      uint32_t entries, unsigned int flags)
{
	struct twheel *queue;

	*table = NULL;
	return twheel_open(&queue, backend, flags) ?: make_table(table, queue, clock, entries);
}

int twheel_manual_table_open(struct twheel_table **table, struct twheel_manual *manual, int clock,
			     uint32_t entries)
{
	struct twheel *queue;

	*table = NULL;
	return twheel_manual_open(&queue, manual) ?: make_table(table, queue, clock, entries);
}

int twheel_table_adopt(struct twheel_table **table, int fd)
{
	struct twheel *queue;
	int error;

	*table = NULL;
	error = twheel_adopt(&queue, fd) ?: new_table(table, queue, 0, 0);
	if (error && queue) {
		queue->fd = -1; /* the descriptor remains the caller's */
		twheel_close(queue);
	}
	return error;
}

void twheel_table_close(struct twheel_table *table)
{
	if (!table)
		return;
	twheel_close(table->queue);
	munmap(table->reserved, flags_size(table));
	free(table);
}

struct twheel *twheel_table_queue(struct twheel_table *table)
{
	return table->queue;
}

static bool fill_place(uint32_t *place, uint32_t entry)
{
	uint32_t empty = 0;

	return __atomic_compare_exchange_n(place, &empty, entry + 1, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_RELAXED);
}

/* Whether the kernel will find an entry in the inbox by @deadline, even without a flush. */
static bool is_noticed_in_time(const struct twheel_table *table, int64_t deadline)
{
	return deadline >= __atomic_load_n(&table->header->look_by_ns, __ATOMIC_SEQ_CST) ||
	       deadline <= __atomic_load_n(&table->header->overdue_ns, __ATOMIC_SEQ_CST);
}

/*
 * Has the kernel empty the inbox. Unless @place is NULL, it then puts @entry there, and flushes
 * again as often as that needs. Returns @state, or an error.
 */
static __attribute__((noinline, cold)) int flush(struct twheel_table *table, uint32_t entry,
						 int64_t deadline, int state, uint32_t *place)
{
	for (;;) {
		int error = queue_command(table->queue, TWHEEL_IOC_TABLE_FLUSH, &deadline);

		if (error || !place)
			return error ?: state;
		if (!fill_place(place, entry))
			continue;
		if (is_noticed_in_time(table, deadline))
			return state;
		place = NULL;
	}
}

/* Tells the kernel of an entry's new @deadline. Returns @state, or an error. */
static inline __attribute__((always_inline)) int announce(struct twheel_table *table,
							  uint32_t entry, int64_t deadline,
							  int state)
{
	uint32_t *cursor = &cursors[table->cursor], next = *cursor, *place;

	if (__builtin_expect(next % RUN_LENGTH != 0, 1)) {
		*cursor = next + 1;
	} else if (table->cursor == NO_RUNS) {
		next = __atomic_fetch_add(&table->header->next_place, 1, __ATOMIC_RELAXED);
	} else {
		next = __atomic_fetch_add(&table->header->next_place, RUN_LENGTH, __ATOMIC_RELAXED);
		*cursor = next + 1;
	}
	place = &table->inbox[next & table->inbox_mask];
	if (!fill_place(place, entry))
		return flush(table, entry, deadline, state, place);
	return is_noticed_in_time(table, deadline) ? state :
						     flush(table, entry, deadline, state, NULL);
}

/* Whether @entry exists and this handle knows that it has memory. */
static bool is_reserved(const struct twheel_table *table, uint32_t entry)
{
	return entry < table->layout.entries &&
	       __atomic_load_n(&table->reserved[entry / TABLE_BLOCK], __ATOMIC_RELAXED);
}

/*
 * Gets memory for @blocks blocks, starting with the one that holds @entry. Without this, touching
 * an entry past the user's limit would raise SIGBUS.
 */
static int reserve(struct twheel_table *table, uint32_t entry, uint32_t blocks)
{
	uint32_t block = entry / TABLE_BLOCK, first = block * TABLE_BLOCK;
	uint32_t count = MIN(blocks * TABLE_BLOCK, table->layout.entries - first);
	struct twheel_table_range range = { first, count };
	int error = queue_command(table->queue, TWHEEL_IOC_TABLE_RESERVE, &range);

	for (; !error && block * TABLE_BLOCK < first + count; block++)
		__atomic_store_n(&table->reserved[block], 1, __ATOMIC_RELAXED);
	return error;
}

/*
 * A table that fills in order saves system calls by reserving ahead: one more block for every four
 * reserved ones that come just before @entry's.
 */
static uint32_t blocks_ahead(const struct twheel_table *table, uint32_t entry)
{
	uint32_t behind = 0;

	while (behind < 4 * MAX_BLOCKS_AHEAD && entry >= (behind + 1) * TABLE_BLOCK &&
	       is_reserved(table, entry - (behind + 1) * TABLE_BLOCK))
		behind++;
	return behind / 4;
}

static __attribute__((noinline, cold)) int reserve_and_arm(struct twheel_table *table,
							   uint32_t entry, int64_t deadline)
{
	if (entry >= table->layout.entries)
		return -EINVAL;
	if (!reserve(table, entry, 1 + blocks_ahead(table, entry)))
		return twheel_table_arm(table, entry, deadline);
	/* The user's limit may still allow the one block that is needed. */
	return reserve(table, entry, 1) ?: twheel_table_arm(table, entry, deadline);
}

/*
 * Renews or cancels an entry that this handle has not reserved. Only another process can have armed
 * it, so ask first: an idle entry must not cost memory.
 */
static __attribute__((noinline, cold)) int reserve_and_change(struct twheel_table *table,
							      uint32_t entry, int64_t deadline,
							      bool renew)
{
	int state = entry < table->layout.entries ? twheel_get(table->queue, entry, NULL) : -EINVAL;
	int error;

	if (state <= TWHEEL_ABSENT)
		return state;
	error = reserve(table, entry, 1);
	if (error)
		return error;
	return renew ? twheel_table_renew(table, entry, deadline) :
		       twheel_table_cancel(table, entry);
}

int twheel_table_arm(struct twheel_table *table, uint32_t entry, int64_t deadline_ns)
{
	struct twheel_entry *shared;
	int state;

	if (!is_reserved(table, entry))
		return reserve_and_arm(table, entry, deadline_ns);
	shared = &table->entries[entry];
	deadline_ns = MAX(deadline_ns, 1);
	state = __atomic_exchange_n(&shared->deadline_ns, deadline_ns, __ATOMIC_SEQ_CST) != 0;
	return is_watched_by(shared, deadline_ns) ? state :
						    announce(table, entry, deadline_ns, state);
}

int twheel_table_renew(struct twheel_table *table, uint32_t entry, int64_t deadline_ns)
{
	struct twheel_entry *shared;
	__s64 old;

	if (!is_reserved(table, entry))
		return reserve_and_change(table, entry, deadline_ns, true);
	shared = &table->entries[entry];
	deadline_ns = MAX(deadline_ns, 1);
	old = __atomic_load_n(&shared->deadline_ns, __ATOMIC_ACQUIRE);
	do {
		if (!old)
			return TWHEEL_ABSENT;
	} while (!__atomic_compare_exchange_n(&shared->deadline_ns, &old, deadline_ns, false,
					      __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE));
	if (is_watched_by(shared, deadline_ns))
		return TWHEEL_PENDING;
	return announce(table, entry, deadline_ns, TWHEEL_PENDING);
}

int twheel_table_cancel(struct twheel_table *table, uint32_t entry)
{
	if (!is_reserved(table, entry))
		return reserve_and_change(table, entry, 0, false);
	return __atomic_exchange_n(&table->entries[entry].deadline_ns, 0, __ATOMIC_SEQ_CST) != 0;
}
