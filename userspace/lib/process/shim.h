/* SPDX-License-Identifier: MIT */
/*
 * The part of the kernel's API that kmod/core/ uses. This is included before each of those files,
 * and their own <linux/...> headers resolve to empty files.
 *
 * Locks do nothing, because backend.c holds a lock of its own around each call. Wait queues do
 * nothing either, because the core never sleeps.
 */
#ifndef TWHEEL_SHIM_H
#define TWHEEL_SHIM_H

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>

#define TWHEEL_IN_PROCESS true

/* Types and the compiler */

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __s32 s32;
typedef __u64 u64;
typedef __s64 s64;
typedef int gfp_t;

#define U32_MAX UINT32_MAX
#define U64_MAX ULLONG_MAX
#define S64_MIN LLONG_MIN
#define BITS_PER_LONG (__SIZEOF_LONG__ * CHAR_BIT)
#define CONFIG_64BIT (BITS_PER_LONG == 64)
#define CONFIG_GENERIC_ATOMIC64 (__GCC_ATOMIC_LLONG_LOCK_FREE == 0)
#define IS_ENABLED(option) (option)

#define noinline __attribute__((__noinline__))
#define __aligned(bytes) __attribute__((aligned(bytes)))
#define __uninitialized
#define __acquires(lock)
#define __releases(lock)
#undef static_assert
#define static_assert(condition) _Static_assert(condition, #condition)
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define prefetch(address) __builtin_prefetch(address)
#define prefetchw(address) __builtin_prefetch(address, 1)
#define READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define data_race(value) (value) /* there is none under the back end's lock */
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Atomics */

typedef s64 atomic64_t __aligned(8);

/*
 * In the kernel an exchange orders every access, but in C only the seq_cst ones. So loads are
 * seq_cst, to stay after an exchange.
 */
#define smp_load_acquire(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
/* Stores need no more ordering than they have in the kernel. */
#define smp_store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define atomic64_read smp_load_acquire
#define atomic64_set(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define atomic64_xchg(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define atomic64_cmpxchg __sync_val_compare_and_swap

/* Arithmetic. The core gives min() and max() no side effects to repeat. */

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min_t(type, a, b) min((type)(a), (type)(b))
#define clamp(value, low, high) min(max(value, low), high)
#define div64_u64(a, b) ((u64)(a) / (u64)(b))
#define swab32 __builtin_bswap32
#define swab64 __builtin_bswap64
#define div_u64 div64_u64
#define check_add_overflow __builtin_add_overflow
#define check_mul_overflow __builtin_mul_overflow
#define DIV_ROUND_UP(a, b) (((a) + (b)-1) / (b))
#define __fls(word) ((BITS_PER_LONG - 1) ^ __builtin_clzl(word))
#define ilog2(value) (63 ^ __builtin_clzll(value))

static inline int fls64(u64 value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

u64 twheel_shim_random(void);
#define get_random_u64 twheel_shim_random

/* Bitmaps */

#define BIT(bit) (1UL << (bit))
#define BITS_TO_LONGS(bits) DIV_ROUND_UP(bits, BITS_PER_LONG)

static inline void __set_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] |= BIT(bit % BITS_PER_LONG);
}

static inline void __clear_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] &= ~BIT(bit % BITS_PER_LONG);
}

static inline unsigned long find_next_bit(const unsigned long *map, unsigned long size,
					  unsigned long bit)
{
	for (; bit < size; bit = (bit | (BITS_PER_LONG - 1)) + 1) {
		unsigned long rest = map[bit / BITS_PER_LONG] >> bit % BITS_PER_LONG;

		if (rest)
			return min(bit + __builtin_ctzl(rest), size);
	}
	return size;
}

/* Lists */

struct list_head {
	struct list_head *next, *prev;
};

#define list_entry container_of
#define list_empty(head) ((head)->next == (head))

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	head->next = head;
	head->prev = head;
}

static inline void __list_del(struct list_head *prev, struct list_head *next)
{
	next->prev = prev;
	prev->next = next;
}

static inline void list_replace(struct list_head *old, struct list_head *new)
{
	*new = *old;
	new->next->prev = new;
	new->prev->next = new;
}

static inline void list_splice_tail_init(struct list_head *list, struct list_head *head)
{
	if (list_empty(list))
		return;
	list->next->prev = head->prev;
	head->prev->next = list->next;
	list->prev->next = head;
	head->prev = list->prev;
	INIT_LIST_HEAD(list);
}

/* Memory. A page is only the core's unit of growth, and need not be the machine's. */

#undef PAGE_SIZE
#undef PAGE_MASK
#define PAGE_SIZE 4096UL
#define PAGE_MASK (~(PAGE_SIZE - 1))
#define kvzalloc(size, flags) calloc(1, size)
#define kvzalloc_node(size, flags, node) calloc(1, size)
#define kvmalloc_array(count, size, flags) calloc(count, size)
#define kvfree free

struct iov_iter {
	char *next;
	size_t count;
};

static inline size_t copy_to_iter(const void *from, size_t size, struct iov_iter *to)
{
	memcpy(to->next, from, size);
	to->next += size;
	to->count -= size;
	return size;
}

#define iov_iter_count(iter) ((iter)->count)

/* The core calls these only after a short copy, which cannot happen here. */
#define iov_iter_revert(iter, size) abort()
#define iov_iter_zero(size, iter) 0

/* Time */

#define NSEC_PER_USEC TWHEEL_USEC
#define HZ TWHEEL_SEC
#define ktime_get_ns() twheel_shim_now(CLOCK_MONOTONIC)
#define ktime_get_real_ns() twheel_shim_now(CLOCK_REALTIME)
#define ktime_get_boottime_ns() twheel_shim_now(CLOCK_BOOTTIME)

/* Reads the clock of the queue that this thread is working on, which may be a manual one. */
s64 twheel_shim_now(int clock);

/* Those readings are already in the caller's time namespace. */
struct timespec64 {
	s64 ns;
};

#define timens_add_monotonic(time) ((time)->ns += 0)
#define timens_add_boottime(time) ((time)->ns -= 0)
#define timespec64_to_ns(time) ((time)->ns)

/* Deferred work, which backend.c runs from a later call. */

struct work_struct {
	void (*function)(struct work_struct *work);
};

struct delayed_work {
	struct work_struct work;
	s64 due; /* on CLOCK_MONOTONIC, or 0 */
};

#define queue_delayed_work(workqueue, work, delay) run_later(work, delay)

static inline void run_later(struct delayed_work *work, s64 delay)
{
	if (!work->due)
		work->due = ktime_get_ns() + delay;
}

#define queue_work(workqueue, work) abort() /* only for pollers */
#define INIT_DELAYED_WORK(delayed, callback) ((delayed)->work.function = (callback))
#define cancel_delayed_work_sync(delayed) ((delayed)->due = 0)

/* What has no counterpart here */

struct mutex {
};
typedef struct mutex spinlock_t;
typedef struct mutex wait_queue_head_t;

#define mutex_init(lock) ((void)(lock))
#define mutex_destroy mutex_init
#define mutex_lock mutex_init
#define mutex_lock_killable(lock) ((void)(lock), 0)
#define mutex_unlock mutex_init
#define spin_lock_bh mutex_init
#define spin_unlock_bh mutex_init
#define lockdep_assert_held mutex_init
#define init_waitqueue_head mutex_init
#define wake_up_interruptible mutex_init
#define wake_up_interruptible_poll(queue, events) ((void)(queue))
#define wq_has_sleeper(queue) false
#define eventfd_signal(context) ((void)(context))
#define eventfd_ctx_put eventfd_signal
#define kill_fasync(list, signal, band) ((void)(list))
#define fatal_signal_pending(task) false
#define cond_resched() ((void)0)
#define usleep_range(least, most) ((void)0)
#define pagefault_disable cond_resched
#define pagefault_enable cond_resched

#define DECLARE_EVENT_CLASS(...) struct twheel_timer
#define DEFINE_EVENT(class, name, ...)                                                       \
	static inline bool trace_##name##_enabled(void)                                      \
	{                                                                                    \
		return false;                                                                \
	}                                                                                    \
	static inline void trace_##name(const void *queue, const struct twheel_timer *timer) \
	{                                                                                    \
	}                                                                                    \
	struct twheel_timer

#endif
