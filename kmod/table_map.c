// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "table_map.h"

#include "core/table.h"

/* Taking the queue's mutex under mmap_lock is safe, since no fault is taken under that mutex. */
static vm_fault_t table_fault(struct vm_fault *vmf)
{
	struct twheel_queue *queue = vmf->vma->vm_private_data;
	const struct twheel_table_state *table = queue->table;
	void *page = table->front;

	if (vmf->pgoff) {
		u32 first = (vmf->pgoff - 1) * TWHEEL_ENTRIES_PER_PAGE;
		int error = twheel_table_reserve(queue, first, 1);

		if (error)
			return vmf_error(error);
		page = twheel_table_entry(table, first);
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
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &table_vm_ops;
	vma->vm_private_data = queue;
	return 0;
}
