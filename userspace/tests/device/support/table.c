// SPDX-License-Identifier: MIT
#include "table.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int make_table(int fd, int clock, uint32_t entries)
{
	return call(fd, TWHEEL_IOC_TABLE_SETUP, &LAYOUT(.clock = clock, .entries = entries));
}

int reserve(int fd, uint32_t first, uint32_t count)
{
	return call(fd, TWHEEL_IOC_TABLE_RESERVE, &(struct twheel_table_range){ first, count });
}

int flush(int fd, int64_t deadline_ns)
{
	return call(fd, TWHEEL_IOC_TABLE_FLUSH, &deadline_ns);
}

struct table *map_table(int fd)
{
	struct twheel_table_layout layout = LAYOUT();
	struct table *table = malloc(sizeof(*table));
	struct twheel_table_header *header;
	size_t size;

	CHECK(table);
	CHECK_EQ(call(fd, TWHEEL_IOC_TABLE_SETUP, &layout), 0);
	size = layout.entries_offset + (size_t)layout.entries * layout.entry_size;
	header = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(header != MAP_FAILED);
	*table = (struct table){
		.fd = fd,
		.layout = layout,
		.memory = (char *)header,
		.size = size,
		.look_by_ns = (atomic_int_least64_t *)&header->look_by_ns,
		.overdue_ns = (atomic_int_least64_t *)&header->overdue_ns,
		.next_place = (atomic_uint *)&header->next_place,
		.inbox = (atomic_uint *)((char *)header + layout.inbox_offset),
	};
	return table;
}

struct table *new_table(int fd, int clock, uint32_t entries)
{
	CHECK_EQ(make_table(fd, clock, entries), 0);
	return map_table(fd);
}

struct table *open_table(uint32_t entries)
{
	return new_table(open_queue(), CLOCK_MONOTONIC, entries);
}

void close_table(struct table *table)
{
	CHECK(!munmap(table->memory, table->size) && !close(table->fd));
	free(table);
}

struct shared_entry *entry_of(const struct table *table, uint32_t number)
{
	return (struct shared_entry *)(table->memory + table->layout.entries_offset +
				       (size_t)number * table->layout.entry_size);
}

void table_post(struct table *table, uint32_t number, int64_t deadline_ns)
{
	atomic_uint *place = &table->inbox[(*table->next_place)++ & (table->layout.inbox_size - 1)];

	while (!atomic_compare_exchange_strong(place, &(unsigned int){ 0 }, number + 1))
		CHECK_EQ(flush(table->fd, deadline_ns), 0);
}

int64_t table_arm(struct table *table, uint32_t number, int64_t deadline_ns)
{
	struct shared_entry *entry = entry_of(table, number);
	int64_t was = atomic_exchange(&entry->deadline_ns, deadline_ns), watch = entry->watch_ns;

	if (watch && watch <= deadline_ns)
		return was;
	table_post(table, number, deadline_ns);
	if (deadline_ns < *table->look_by_ns && deadline_ns > *table->overdue_ns)
		CHECK_EQ(flush(table->fd, deadline_ns), 0);
	return was;
}

int64_t table_cancel(struct table *table, uint32_t number)
{
	return atomic_exchange(&entry_of(table, number)->deadline_ns, 0);
}

void table_arm_range(struct table *table, uint32_t first, uint32_t count, int64_t deadline_ns)
{
	CHECK_EQ(reserve(table->fd, first, count), 0);
	for (uint32_t i = 0; i < count; i++)
		table_arm(table, first + i, deadline_ns);
}
