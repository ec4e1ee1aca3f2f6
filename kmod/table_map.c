// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "table_map.h"

#include "core/table/table.h"

#define MAP_AHEAD 16

/* A fault costs as much as allocating the page did, so take one for those reserved with it. */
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
	/* It stops at one that is mapped already. Any that it leaves out will fault. */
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

int twheel_table_mmap(struct twheel_queue *queue, struct vm_area_struct *vma)
{
	unsigned long pages = 1 +
			      DIV_ROUND_UP(queue->table->layout.entries, TWHEEL_ENTRIES_PER_PAGE);

	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff || vma_pages(vma) > pages)
		return -EINVAL;
	/* VM_IO keeps mlockall() from allocating every page up to the ceiling. */
	vm_flags_set(vma, VM_IO | VM_MIXEDMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &table_vm_ops;
	vma->vm_private_data = queue;
	return 0;
}
