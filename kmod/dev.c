// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The file operations of /dev/twheel. */
#include <linux/compat.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/deadline.h>
#include <linux/sched/rt.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "core/ops/ops.h"
#include "internal.h"
#include "placement.h"

static_assert(sizeof(struct twheel_op) == 40);
static_assert(sizeof(struct twheel_event) == 32);
static_assert(sizeof(struct twheel_submit) == 24);
static_assert(sizeof(struct twheel_list) == 24);
static_assert(sizeof(struct twheel_config) == 32);
static_assert(sizeof(struct twheel_info) == 64);
static_assert(sizeof(struct twheel_table_layout) == 32);
static_assert(sizeof(struct twheel_table_header) == 128);
static_assert(sizeof(struct twheel_entry) == 16);

/* A 32-bit kernel must not wrap an address that is too large into one that works. */
static void __user *user_pointer(u64 address)
{
	return u64_to_user_ptr(min_t(u64, address, ULONG_MAX));
}

/* Returns how many of @count operations can both be read and have their results written. */
static unsigned int fetch_ops(struct twheel_op *ops, const struct twheel_op __user *from,
			      s32 __user *results, unsigned int count)
{
	unsigned int i;
	bool failed;

	/* A constant size needs no check at run time. */
	if (count == TWHEEL_CHUNK)
		failed = copy_from_user(ops, from, TWHEEL_CHUNK * sizeof(*ops));
	else
		failed = copy_from_user(ops, from, count * sizeof(*ops));
	if (likely(!failed && !(results && clear_user(results, count * sizeof(*results)))))
		return count;

	/* A copy may stop well short of the fault, so find the faulting operation one by one. */
	for (i = 0; i < count; i++)
		if (copy_from_user(ops + i, from + i, sizeof(*ops)) ||
		    (results && put_user(0, results + i)))
			break;
	return i;
}

/* A lone operation is common, and copies of a fixed size cost a fraction of the others. */
static long submit_one(struct twheel_request *request, const struct twheel_op __user *from,
		       s32 __user *to)
{
	struct twheel_op op __uninitialized;
	s32 result = -EFAULT;

	if (!copy_from_user(&op, from, sizeof(op)) && !(to && put_user(0, to)))
		twheel_keyed_submit(request, &op, &result, 1);
	if (to)
		put_user(result, to);
	return result < 0 ? result : 1;
}

static noinline long submit_many(struct twheel_request *request,
				 const struct twheel_op __user *user_ops, s32 __user *user_results,
				 unsigned int total)
{
	struct twheel_op ops[TWHEEL_CHUNK] __uninitialized;
	s32 results[TWHEEL_CHUNK] __uninitialized;
	unsigned int done = 0;
	long error = 0;

	while (done < total) {
		unsigned int wanted = min(total - done, TWHEEL_CHUNK), count, applied;
		s32 __user *to = user_results ? user_results + done : NULL;

		count = fetch_ops(ops, user_ops + done, to, wanted);
		applied = twheel_keyed_submit(request, ops, results, count);
		done += applied;
		if (unlikely(applied < wanted)) {
			error = applied < count ? results[applied] : -EFAULT;
			if (to)
				put_user(error, to + applied);
		}
		/* If the results have just been unmapped, the operations still count as done. */
		if (to && copy_to_user(to, results, applied * sizeof(*results)))
			break;
		if (error || fatal_signal_pending(current))
			break;
		cond_resched();
	}
	return done ?: error;
}

static long ioctl_submit(struct twheel_queue *queue, const struct twheel_submit __user *argument)
{
	struct twheel_request request = { .queue = queue };
	struct twheel_submit args __uninitialized;

	if (copy_from_user(&args, argument, sizeof(args)))
		return -EFAULT;
	if (args.flags)
		return -EINVAL;
	if (args.count > TWHEEL_MAX_BATCH)
		return -E2BIG;
	twheel_placement_note_caller(queue);
	if (args.count == 1)
		return submit_one(&request, user_pointer(args.ops), user_pointer(args.results));
	return submit_many(&request, user_pointer(args.ops), user_pointer(args.results),
			   args.count);
}

static long ioctl_get(struct twheel_queue *queue, struct twheel_op __user *argument)
{
	struct twheel_op op;
	int state;

	if (copy_from_user(&op, argument, sizeof(op)))
		return -EFAULT;
	state = twheel_queue_get(queue, &op);
	if (state > TWHEEL_ABSENT && copy_to_user(argument, &op, sizeof(op)))
		return -EFAULT;
	return state;
}

static long ioctl_list(struct twheel_queue *queue, struct twheel_list __user *argument)
{
	struct twheel_list args;
	struct iov_iter to;
	u64 cursor;
	int count;

	if (copy_from_user(&args, argument, sizeof(args)))
		return -EFAULT;
	if (args.flags & ~TWHEEL_LIST_TAKE)
		return -EINVAL;
	count = min_t(size_t, args.count, MAX_RW_COUNT / sizeof(struct twheel_op));
	iov_iter_ubuf(&to, ITER_DEST, user_pointer(args.ops), count * sizeof(struct twheel_op));
	if (!access_ok(user_pointer(args.ops), iov_iter_count(&to)))
		return -EFAULT;
	if (args.flags & TWHEEL_LIST_TAKE)
		return twheel_queue_take(queue, &to);

	cursor = args.cursor;
	count = twheel_queue_list(queue, &to, &cursor);
	if (count >= 0 && copy_to_user(&argument->cursor, &cursor, sizeof(cursor)))
		return -EFAULT;
	return count;
}

static long ioctl_set_eventfd(struct twheel_queue *queue, const s32 __user *argument)
{
	struct twheel_request request = { .queue = queue };
	struct eventfd_ctx *eventfd = NULL;
	s32 fd;

	if (get_user(fd, argument))
		return -EFAULT;
	if (fd != -1) {
		eventfd = eventfd_ctx_fdget(fd);
		if (IS_ERR(eventfd))
			return PTR_ERR(eventfd);
	}
	twheel_request_lock(&request);
	swap(queue->eventfd, eventfd);
	if (queue->eventfd && twheel_queue_ready(queue))
		eventfd_signal(queue->eventfd);
	twheel_request_unlock(&request);
	if (eventfd)
		eventfd_ctx_put(eventfd);
	return 0;
}

static long ioctl_configure(struct twheel_queue *queue, const struct twheel_config __user *argument)
{
	struct twheel_config config;

	if (copy_from_user(&config, argument, sizeof(config)))
		return -EFAULT;
	return twheel_queue_configure(queue, &config);
}

static long ioctl_info(struct twheel_queue *queue, struct twheel_info __user *argument)
{
	struct twheel_info answer;

	if (twheel_queue_info(queue, &answer))
		return -EINTR;
	return copy_to_user(argument, &answer, sizeof(answer)) ? -EFAULT : 0;
}

static long ioctl_table_setup(struct twheel_queue *queue,
			      struct twheel_table_layout __user *argument)
{
	struct twheel_table_layout layout;
	bool asking;
	int error;

	/* Check that the layout is writable first, so that a call which fails changes nothing. */
	if (copy_from_user(&layout, argument, sizeof(layout)) ||
	    copy_to_user(argument, &layout, sizeof(layout)))
		return -EFAULT;
	asking = !layout.entries;
	error = twheel_table_setup(queue, &layout, NULL);
	if (error)
		return error;
	/* If the layout has just been unmapped, a new table has still been made. */
	return copy_to_user(argument, &layout, sizeof(layout)) && asking ? -EFAULT : 0;
}

static long ioctl_table_reserve(struct twheel_queue *queue,
				const struct twheel_table_range __user *argument)
{
	struct twheel_table_range range;

	if (copy_from_user(&range, argument, sizeof(range)))
		return -EFAULT;
	return twheel_table_reserve(queue, range.first, range.count);
}

static long ioctl_table_flush(struct twheel_queue *queue, const s64 __user *argument)
{
	s64 deadline;

	if (copy_from_user(&deadline, argument, sizeof(deadline)))
		return -EFAULT;
	twheel_placement_note_caller(queue);
	return twheel_table_flush(queue, deadline);
}

static long ioctl_due_in(struct twheel_queue *queue, s64 __user *argument)
{
	s64 delay = twheel_queue_due_in(queue);

	if (delay < 0)
		return delay;
	return copy_to_user(argument, &delay, sizeof(delay)) ? -EFAULT : 0;
}

/*
 * Waits on the readers' queue, where an event wakes one task, so no worker is needed as it may be
 * for pollers. Real-time tasks are all woken, or they could wait behind a thread that gets no CPU
 * time.
 */
static long ioctl_wait(struct twheel_queue *queue, const s64 __user *argument)
{
	DEFINE_WAIT(wait);
	bool ready, timed_out = false;
	ktime_t deadline;

	if (copy_from_user(&deadline, argument, sizeof(deadline)))
		return -EFAULT;
	deadline = max(twheel_time_shift(deadline, -twheel_clock_offset(TWHEEL_MONOTONIC)), 0LL);
	for (;;) {
		if (rt_task(current) || dl_task(current))
			prepare_to_wait(&queue->readers, &wait, TASK_INTERRUPTIBLE);
		else
			prepare_to_wait_exclusive(&queue->readers, &wait, TASK_INTERRUPTIBLE);
		ready = twheel_queue_ready(queue);
		if (ready || timed_out || signal_pending(current))
			break;
		timed_out = !schedule_hrtimeout_range(deadline == TWHEEL_NEVER ? NULL : &deadline,
						      current->timer_slack_ns, HRTIMER_MODE_ABS);
	}
	finish_wait(&queue->readers, &wait);
	/* If another reader takes the events first, the read finds none, as after poll(). */
	if (!ready && !twheel_queue_ready(queue))
		return timed_out ? 0 : -ERESTARTNOHAND;
	/* This task may have had the only wake-up, and a signal may keep it from reading. */
	if (signal_pending(current))
		wake_up_interruptible(&queue->readers);
	return 1;
}

static long twheel_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct twheel_queue *queue = file->private_data;
	void __user *argument = (void __user *)address;

	switch (command) {
	case TWHEEL_IOC_SUBMIT:
		return ioctl_submit(queue, argument);
	case TWHEEL_IOC_GET:
		return ioctl_get(queue, argument);
	case TWHEEL_IOC_LIST:
		return ioctl_list(queue, argument);
	case TWHEEL_IOC_SET_EVENTFD:
		return ioctl_set_eventfd(queue, argument);
	case TWHEEL_IOC_CONFIGURE:
		return ioctl_configure(queue, argument);
	case TWHEEL_IOC_INFO:
		return ioctl_info(queue, argument);
	case TWHEEL_IOC_TABLE_SETUP:
		return ioctl_table_setup(queue, argument);
	case TWHEEL_IOC_TABLE_RESERVE:
		return ioctl_table_reserve(queue, argument);
	case TWHEEL_IOC_TABLE_FLUSH:
		return ioctl_table_flush(queue, argument);
	case TWHEEL_IOC_DUE_IN:
		return ioctl_due_in(queue, argument);
	case TWHEEL_IOC_WAIT:
		return ioctl_wait(queue, argument);
	default:
		return -ENOTTY;
	}
}

static ssize_t twheel_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct twheel_queue *queue = iocb->ki_filp->private_data;

	if (iov_iter_count(to) < sizeof(struct twheel_event))
		return -EINVAL;

	twheel_placement_note_caller(queue);
	for (;;) {
		ssize_t count = twheel_queue_read(queue, to);

		if (count)
			return count < 0 ? count : count * (ssize_t)sizeof(struct twheel_event);
		if (iocb->ki_flags & IOCB_NOWAIT || iocb->ki_filp->f_flags & O_NONBLOCK)
			return -EAGAIN;
		/* A reader that was woken for an event tries to read it, even with a signal. */
		if (signal_pending(current) ||
		    wait_event_interruptible_exclusive(queue->readers, twheel_queue_ready(queue)))
			return -ERESTARTSYS;
		cond_resched();
	}
}

/* A wait queue keeps no count, and does not tell its owner when a waiter leaves. */
unsigned int twheel_queue_count_pollers(struct twheel_queue *queue)
{
	struct list_head *poller;
	unsigned int count = 0;
	unsigned long flags;

	spin_lock_irqsave(&queue->pollers.lock, flags);
	list_for_each(poller, &queue->pollers.head)
		if (++count > TWHEEL_MANY_POLLERS)
			break;
	WRITE_ONCE(queue->nr_pollers, count);
	spin_unlock_irqrestore(&queue->pollers.lock, flags);
	return count;
}

static __poll_t twheel_poll(struct file *file, poll_table *wait)
{
	struct twheel_queue *queue = file->private_data;

	poll_wait(file, &queue->pollers, wait);
	/* If that added a poller, count again: waking each is charged to a quantum. */
	if (wait && wait->_qproc)
		twheel_queue_count_pollers(queue);
	return twheel_queue_ready(queue) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int twheel_fasync(int fd, struct file *file, int on)
{
	struct twheel_request request = { .queue = file->private_data };
	int result;

	/* Overdue entries in a table's inbox expired before O_ASYNC, and must cause no signal. */
	if (on)
		twheel_table_flush(request.queue, TWHEEL_NEVER);
	result = fasync_helper(fd, file, on, &request.queue->fasync);
	twheel_request_lock(&request);
	/* @on may be out of date, since racing calls can get here in either order. */
	request.queue->async = data_race(request.queue->fasync);
	twheel_request_unlock(&request);
	/* A racing arm may have set overdue_ns again. Neither flush affects keyed queues. */
	if (on)
		twheel_table_flush(request.queue, TWHEEL_NEVER);
	return result;
}

static void twheel_show_fdinfo(struct seq_file *m, struct file *file)
{
	struct twheel_queue *queue = file->private_data;
	const struct twheel_table_state *table = twheel_table_of(queue);
	struct twheel_info answer;

	if (twheel_queue_info(queue, &answer))
		return;
	seq_printf(m, "twheel-features:\t%llu\n", answer.features);
	seq_printf(m, "twheel-tick_ns:\t%llu\n", answer.tick_ns);
	seq_printf(m, "twheel-resolution_ns:\t%llu\n", answer.resolution_ns);
	seq_printf(m, "twheel-max_timers:\t%llu\n", answer.max_timers);
	seq_printf(m, "twheel-pending:\t%llu\n", answer.pending);
	seq_printf(m, "twheel-expired:\t%llu\n", answer.expired);
	seq_printf(m, "twheel-cells:\t%u\n", answer.cells);
	seq_printf(m, "twheel-cpu:\t%d\n", READ_ONCE(queue->base)->cpu);
	seq_printf(m, "twheel-entries:\t%u\n", table ? table->layout.entries : 0);
	if (table)
		seq_printf(m, "twheel-clock:\t%u\n", table->layout.clock);
}

static int twheel_open(struct inode *inode, struct file *file)
{
	file->private_data = twheel_placement_open();
	if (!file->private_data)
		return -ENOMEM;
	file->f_mode |= FMODE_NOWAIT;
	return stream_open(inode, file);
}

static int twheel_release(struct inode *inode, struct file *file)
{
	twheel_placement_close(file->private_data);
	return 0;
}

static const struct file_operations twheel_fops = {
	.owner = THIS_MODULE,
	.open = twheel_open,
	.release = twheel_release,
	.unlocked_ioctl = twheel_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.read_iter = twheel_read_iter,
	.poll = twheel_poll,
	.fasync = twheel_fasync,
	.mmap = twheel_mmap,
	.show_fdinfo = twheel_show_fdinfo,
};

struct miscdevice twheel_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &twheel_fops,
	.mode = 0600,
};
