// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The pages that a queue shares with programs: its cells, or a table's header and entries. */
#include <linux/sched.h>
#include <linux/slab.h>

#include "core/table/table.h"
#include "internal.h"

#define MAP_AHEAD 16

static unsigned long cell_pages(u32 cells)
{
	return DIV_ROUND_UP(cells, TWHEEL_CELLS_PER_PAGE);
}

/* What the array of pointers to their pages costs against the user's limit. */
static unsigned int directory_cost(u32 cells)
{
	return cell_pages(cells) * sizeof(s64 *) / sizeof(struct twheel_timer);
}

int twheel_cells_init(struct twheel_cells *cells, u32 count, struct twheel_user *user)
{
	unsigned int cost = directory_cost(count);
	int clock;

	if (cost && !twheel_quota_charge(user, cost, cost))
		return -EDQUOT;
	cells->pages = kvcalloc(cell_pages(count), sizeof(*cells->pages), GFP_KERNEL_ACCOUNT);
	if (!cells->pages) {
		twheel_quota_refund(user, cost);
		return -ENOMEM;
	}
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		cells->offset[clock] = twheel_clock_offset(clock);
	cells->user = user;
	/* Pairs with twheel_mmap(). */
	smp_store_release(&cells->count, count);
	return 0;
}

static void free_cell_page(struct twheel_cells *cells, s64 *page)
{
	free_page((unsigned long)page);
	twheel_quota_refund(cells->user, TWHEEL_QUOTA_PER_PAGE);
}

void twheel_cells_destroy(struct twheel_cells *cells)
{
	unsigned long i;

	for (i = 0; i < cell_pages(cells->count); i++) {
		if (cells->pages[i])
			free_cell_page(cells, cells->pages[i]);
		cond_resched();
	}
	kvfree(cells->pages);
	twheel_quota_refund(cells->user, directory_cost(cells->count));
}

static vm_fault_t add_cell_page(struct twheel_cells *cells, s64 **entry)
{
	s64 *page;

	if (!twheel_quota_charge(cells->user, TWHEEL_QUOTA_PER_PAGE, TWHEEL_QUOTA_PER_PAGE))
		return READ_ONCE(*entry) ? 0 : VM_FAULT_SIGBUS;
	page = (s64 *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!page || cmpxchg(entry, NULL, page))
		free_cell_page(cells, page);
	return page ? 0 : VM_FAULT_OOM;
}

/* It takes none of the queue's locks. Faults that race are decided by the cmpxchg. */
static vm_fault_t cells_fault(struct vm_fault *vmf)
{
	struct twheel_queue *queue = vmf->vma->vm_private_data;
	struct twheel_cells *cells = &queue->cells;
	s64 **entry;

	if (vmf->pgoff >= cell_pages(cells->count))
		return VM_FAULT_SIGBUS;
	entry = &cells->pages[vmf->pgoff];
	if (!READ_ONCE(*entry)) {
		vm_fault_t error = add_cell_page(cells, entry);

		if (error)
			return error;
	}
	vmf->page = virt_to_page(READ_ONCE(*entry));
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct cells_vm_ops = {
	.fault = cells_fault,
};

/* A fault costs as much as allocating a page, so map the following reserved pages with this one. */
static void map_ahead(struct vm_fault *vmf, const struct twheel_table_state *table, u32 first)
{
	unsigned long address = (vmf->address & PAGE_MASK) + PAGE_SIZE, count;
	struct page *pages[MAP_AHEAD];

	for (count = 0; count < MAP_AHEAD && address + count * PAGE_SIZE < vmf->vma->vm_end;
	     count++) {
		struct twheel_entry *entries;

		first += TWHEEL_ENTRIES_PER_PAGE;
		entries = twheel_table_entry(table, first);
		if (!entries)
			break;
		pages[count] = virt_to_page(entries);
	}
	/* This stops at a page that is mapped already. Any page that it leaves out will fault. */
	if (count)
		vm_insert_pages(vmf->vma, address, pages, &count);
}

/* Taking the queue's mutex under mmap_lock is safe, since no fault is taken under that mutex. */
static vm_fault_t table_fault(struct vm_fault *vmf)
{
	struct twheel_queue *queue = vmf->vma->vm_private_data;
	const struct twheel_table_state *table = queue->table;
	void *page = table->front;

	if (vmf->pgoff) {
		u32 first = (vmf->pgoff - 1) * TWHEEL_ENTRIES_PER_PAGE;
		int error = twheel_table_reserve(queue, first, 1);

		/* VM_FAULT_OOM would retry for ever, since this allocation calls no OOM killer. */
		if (error)
			return VM_FAULT_SIGBUS;
		page = twheel_table_entry(table, first);
		map_ahead(vmf, table, first);
	}
	vmf->page = virt_to_page(page);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct table_vm_ops = {
	.fault = table_fault,
};

int twheel_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct twheel_queue *queue = file->private_data;
	const struct twheel_table_state *table = twheel_table_of(queue);
	unsigned long pages;

	if (table) {
		pages = 1 + DIV_ROUND_UP(table->layout.entries, TWHEEL_ENTRIES_PER_PAGE);
		/* VM_IO keeps mlockall() from allocating the page of every entry. */
		vm_flags_set(vma, VM_IO | VM_MIXEDMAP);
	} else {
		/* Pairs with twheel_cells_init(). */
		pages = cell_pages(smp_load_acquire(&queue->cells.count));
	}
	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff || vma_pages(vma) > pages)
		return -EINVAL;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = table ? &table_vm_ops : &cells_vm_ops;
	vma->vm_private_data = queue;
	return 0;
}
