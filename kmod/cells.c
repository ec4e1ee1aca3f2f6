// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Nothing here takes the queue's locks: a fault arrives with mmap_lock held. */
#include "core/storage/cells.h"

#include <linux/sched.h>
#include <linux/slab.h>

static unsigned long count_pages(u32 cells)
{
	return DIV_ROUND_UP(cells, TWHEEL_CELLS_PER_PAGE);
}

/* What the table of their pages costs against the user's limit. */
static unsigned int table_cost(u32 cells)
{
	return count_pages(cells) * sizeof(s64 *) / sizeof(struct twheel_timer);
}

int twheel_cells_init(struct twheel_cells *cells, u32 count, struct twheel_user *user)
{
	unsigned int cost = table_cost(count);
	int clock;

	if (cost && !twheel_quota_charge(user, cost, cost))
		return -EDQUOT;
	cells->pages = kvcalloc(count_pages(count), sizeof(*cells->pages), GFP_KERNEL_ACCOUNT);
	if (!cells->pages) {
		twheel_quota_refund(user, cost);
		return -ENOMEM;
	}
	for (clock = 0; clock < TWHEEL_CLOCKS; clock++)
		cells->offset[clock] = twheel_clock_offset(clock);
	cells->user = user;
	/* Pairs with twheel_cells_mmap(). */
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

	for (i = 0; i < count_pages(cells->count); i++) {
		if (cells->pages[i])
			free_cell_page(cells, cells->pages[i]);
		cond_resched();
	}
	kvfree(cells->pages);
	twheel_quota_refund(cells->user, table_cost(cells->count));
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

static vm_fault_t cells_fault(struct vm_fault *vmf)
{
	struct twheel_cells *cells = vmf->vma->vm_private_data;
	s64 **entry;

	if (vmf->pgoff >= count_pages(cells->count))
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

int twheel_cells_mmap(struct twheel_cells *cells, struct vm_area_struct *vma)
{
	/* Pairs with twheel_cells_init(). */
	u32 count = smp_load_acquire(&cells->count);

	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff || vma_pages(vma) > count_pages(count))
		return -EINVAL;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &cells_vm_ops;
	vma->vm_private_data = cells;
	return 0;
}
