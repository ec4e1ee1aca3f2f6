// SPDX-License-Identifier: MIT
/* The back end that keeps the timers in the module, through /dev/twheel. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <search.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backend.h"

struct mapping {
	struct mapping *next, *previous; /* first, for insque() */
	void *start;
	size_t size;
};

struct kernel_queue {
	struct twheel handle;
	struct mapping mapping;
};

/* This list has the cells of every queue that is not shared. The global lock guards it. */
static struct mapping unshared_cells;

static int kernel_command(const struct twheel *queue, unsigned int number, void *argument)
{
	int result = ioctl(queue->fd, number, argument);

	return result < 0 ? -errno : result;
}

int twheel_kernel_wait(struct twheel *queue, int64_t deadline_ns)
{
	int result, type;

	/* Unlike poll(), ioctl() is not a cancellation point, so make this call one. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	result = kernel_command(queue, TWHEEL_IOC_WAIT, &deadline_ns);
	pthread_setcanceltype(type, NULL);
	return result < 0 ? result : 0;
}

/*
 * An adopted descriptor may be a blocking one. Other processes may share its flags, so a read that
 * must not wait uses RWF_NOWAIT instead of changing them.
 */
static int kernel_read(struct twheel *queue, struct twheel_event *events, unsigned int count,
		       bool may_block)
{
	struct iovec buffer = { events, count * sizeof(*events) };
	ssize_t bytes;

	/* musl before 1.2.5 has no preadv2(). The offset, -1, is passed in two halves. */
	bytes = may_block ? read(queue->fd, events, buffer.iov_len) :
			    syscall(SYS_preadv2, queue->fd, &buffer, 1L, -1L, -1L, RWF_NOWAIT);
	if (bytes < 0)
		return errno == EAGAIN ? 0 : -errno;
	return bytes / sizeof(*events);
}

/*
 * twheel_cell_touch() cannot return -ECHILD. So that a child does not postpone its parent's timers,
 * it gets private memory at the address of the cells.
 */
static void detach_cells(void)
{
	for (struct mapping *cells = unshared_cells.next; cells; cells = cells->next)
		(void)mmap(cells->start, cells->size, PROT_READ | PROT_WRITE,
			   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static __attribute__((constructor(101))) void detach_cells_at_fork(void)
{
	pthread_atfork(NULL, NULL, detach_cells);
}

static int kernel_map(struct twheel *queue, size_t size, void **memory)
{
	struct mapping *mapping = &((struct kernel_queue *)queue)->mapping;

	*memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, queue->fd, 0);
	if (*memory == MAP_FAILED)
		return -errno;
	mapping->start = *memory;
	mapping->size = size;
	if (!queue->shared && !queue->table) {
		twheel_global_lock();
		insque(mapping, &unshared_cells);
		twheel_global_unlock();
	}
	return 0;
}

static void kernel_close(struct twheel *queue)
{
	struct mapping *mapping = &((struct kernel_queue *)queue)->mapping;

	if (mapping->previous) {
		twheel_global_lock();
		remque(mapping);
		twheel_global_unlock();
	}
	if (mapping->start)
		munmap(mapping->start, mapping->size);
	if (queue->fd >= 0)
		close(queue->fd);
	free(queue);
}

static const struct twheel_backend_ops kernel_ops = {
	.command = kernel_command,
	.read = kernel_read,
	.map = kernel_map,
	.close = kernel_close,
};

int twheel_adopt(struct twheel **queue, int fd)
{
	struct kernel_queue *new;
	struct twheel_info info;

	*queue = NULL;
	if (ioctl(fd, TWHEEL_IOC_INFO, &info))
		return errno == EBADF || errno == EFAULT ? -errno : -ENOTTY;
	/* A module without this feature is too old, and would fail later, perhaps silently. */
	if (!(info.features & TWHEEL_FEATURE_SIGNALS))
		return -ENOTTY;
	new = calloc(1, sizeof(*new));
	if (!new)
		return -ENOMEM;
	queue_init(&new->handle, &kernel_ops, TWHEEL_BACKEND_KERNEL, fd);
	new->handle.shared = true;
	*queue = &new->handle;
	return 0;
}

int twheel_kernel_open(struct twheel **queue, bool inherit)
{
	/*
	 * With O_NONBLOCK, twheel_read() waits in an ioctl that any signal ends, as on the other
	 * back end. A blocking read() would restart under SA_RESTART.
	 */
	int fd = open("/dev/twheel", O_RDWR | O_NONBLOCK | (inherit ? 0 : O_CLOEXEC));
	int error;

	if (fd < 0) {
		if (errno == ENOENT || errno == ENXIO)
			return -ENODEV;
		return errno == EPERM ? -EACCES : -errno;
	}
	error = twheel_adopt(queue, fd);
	if (error)
		close(fd);
	return error;
}
