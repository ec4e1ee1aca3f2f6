/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The module is written for the newest kernel. This fills in what Kbuild finds to be missing. */
#ifndef TWHEEL_COMPAT_H
#define TWHEEL_COMPAT_H

#include <linux/eventfd.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/time64.h>
#include <linux/uio.h>

#ifndef TWHEEL_HAS_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef TWHEEL_HAS_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifdef TWHEEL_HAS_EVENTFD_COUNT
#define eventfd_signal(ctx) eventfd_signal(ctx, 1)
#endif

#ifndef TWHEEL_HAS_IOV_ITER_UBUF
/* The iterator is good until the end of the caller's block, as its iovec is. */
#define iov_iter_ubuf(iter, direction, buffer, size) \
	iov_iter_init(iter, direction, &(struct iovec){ buffer, size }, 1, size)
#endif

#ifndef TWHEEL_HAS_HK_TYPE
#define HK_TYPE_TIMER HK_FLAG_TIMER
#endif

/*
 * Before 5.11, the mark of a page that is charged to a cgroup overlays its count of mappings.
 * Our pages go without it while they can be mapped. The uncharge, at the last put, needs it back.
 */
#if defined(PG_kmemcg) && defined(CONFIG_MEMCG_KMEM)
static inline unsigned long twheel_get_mappable_page(gfp_t gfp)
{
	unsigned long address = get_zeroed_page(gfp);

	if (address && PageKmemcg(virt_to_page((void *)address)))
		__ClearPageKmemcg(virt_to_page((void *)address));
	return address;
}

static inline void twheel_free_mappable_page(unsigned long address)
{
	if (address && virt_to_page((void *)address)->mem_cgroup)
		__SetPageKmemcg(virt_to_page((void *)address));
	free_page(address);
}

#undef free_page
#define free_page twheel_free_mappable_page
#define get_zeroed_page twheel_get_mappable_page
#endif

/* Until this limit came, a negative time, such as a time namespace's offset, became KTIME_MAX. */
#ifndef KTIME_SEC_MIN
static inline s64 twheel_timespec64_to_ns(const struct timespec64 *time)
{
	return time->tv_sec < 0 ? time->tv_sec * NSEC_PER_SEC + time->tv_nsec :
				  timespec64_to_ns(time);
}

#define timespec64_to_ns twheel_timespec64_to_ns
#endif

#if !defined(TWHEEL_HAS_ACTIVE_MEMCG) && defined(CONFIG_MEMCG)
/* The real one needs a symbol, for interrupts, that is not exported. */
#define set_active_memcg(memcg) xchg(&current->active_memcg, memcg)
#endif

#ifndef ITER_DEST
#define ITER_DEST READ
#endif

#ifndef __uninitialized
#if __has_attribute(__uninitialized__)
#define __uninitialized __attribute__((__uninitialized__))
#else
#define __uninitialized
#endif
#endif

#endif
