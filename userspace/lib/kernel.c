// SPDX-License-Identifier: MIT
/* The back end that is /dev/twheel. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backend.h"
#include "fork.h"

struct kernel_queue {
	struct twheel handle;
	unsigned int forks;
	struct kernel_queue *next_with_cells;
};

/* The queues that are not shared and whose cells are mapped. */
static struct kernel_queue *with_cells;
static pthread_mutex_t with_cells_lock = PTHREAD_MUTEX_INITIALIZER;

static bool belongs_to_parent(const struct twheel *queue)
{
	return !queue->shared && ((const struct kernel_queue *)queue)->forks != twheel_forks;
}

static int command(struct twheel *queue, unsigned long number, const void *argument)
{
	int result;

	if (belongs_to_parent(queue))
		return -ECHILD;
	result = ioctl(queue->fd, number, argument);
	return result < 0 ? -errno : result;
}

int twheel_kernel_wait(struct twheel *queue, int64_t deadline_ns)
{
	int result, type;

	/* Unlike poll(), ioctl() is no cancellation point of itself. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	result = command(queue, TWHEEL_IOC_WAIT, &deadline_ns);
	pthread_setcanceltype(type, NULL);
	return result < 0 ? result : 0;
}

static int kernel_submit(struct twheel *queue, const struct twheel_op *ops, unsigned int count,
			 int32_t *results)
{
	struct twheel_submit request = { (uintptr_t)ops, (uintptr_t)results, count, 0 };

	return command(queue, TWHEEL_IOC_SUBMIT, &request);
}

/* An adopted descriptor may be a blocking one, and is left so because others may share it. */
static int kernel_read(struct twheel *queue, struct twheel_event *events, unsigned int count,
		       bool may_block)
{
	struct iovec buffer = { events, count * sizeof(*events) };
	ssize_t bytes;

	if (belongs_to_parent(queue))
		return -ECHILD;
	/* musl before 1.2.5 has no preadv2(). The offset, -1, is passed in two halves. */
	bytes = may_block ? read(queue->fd, events, buffer.iov_len) :
			    syscall(SYS_preadv2, queue->fd, &buffer, 1L, -1L, -1L, RWF_NOWAIT);
	if (bytes < 0)
		return errno == EAGAIN ? 0 : -errno;
	return bytes / sizeof(*events);
}

static int kernel_get(struct twheel *queue, struct twheel_op *op)
{
	return command(queue, TWHEEL_IOC_GET, op);
}

static int kernel_list(struct twheel *queue, uint64_t *cursor, struct twheel_op *ops,
		       unsigned int count)
{
	struct twheel_list request = { (uintptr_t)ops, cursor ? *cursor : 0, count,
				       cursor ? 0 : TWHEEL_LIST_TAKE };
	int result = command(queue, TWHEEL_IOC_LIST, &request);

	if (cursor)
		*cursor = request.cursor;
	return result;
}

static int kernel_configure(struct twheel *queue, const struct twheel_config *config)
{
	return command(queue, TWHEEL_IOC_CONFIGURE, config);
}

static int kernel_info(struct twheel *queue, struct twheel_info *info)
{
	return command(queue, TWHEEL_IOC_INFO, info);
}

static int kernel_set_eventfd(struct twheel *queue, int eventfd)
{
	return command(queue, TWHEEL_IOC_SET_EVENTFD, &eventfd);
}

static void lock_cells(void)
{
	pthread_mutex_lock(&with_cells_lock);
}

static void unlock_cells(void)
{
	pthread_mutex_unlock(&with_cells_lock);
}

/* twheel_cell_touch() cannot refuse a child, so the child gets other memory in the cells' place. */
static void detach_cells(void)
{
	for (; with_cells; with_cells = with_cells->next_with_cells)
		(void)mmap(with_cells->handle.mapping, with_cells->handle.mapping_size,
			   PROT_READ | PROT_WRITE,
			   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	unlock_cells();
}

static void detach_cells_at_fork(void)
{
	pthread_atfork(lock_cells, unlock_cells, detach_cells);
}

static void remember_cells(struct kernel_queue *queue)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, detach_cells_at_fork);
	lock_cells();
	queue->next_with_cells = with_cells;
	with_cells = queue;
	unlock_cells();
}

static void forget_cells(struct kernel_queue *queue)
{
	struct kernel_queue **link = &with_cells;

	lock_cells();
	while (*link != queue)
		link = &(*link)->next_with_cells;
	*link = queue->next_with_cells;
	unlock_cells();
}

static int kernel_map_cells(struct twheel *queue, uint32_t count, int64_t **cells)
{
	void *memory = mmap(NULL, count * sizeof(**cells), PROT_READ | PROT_WRITE, MAP_SHARED,
			    queue->fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	*cells = memory;
	queue->mapping = memory;
	queue->mapping_size = count * sizeof(**cells);
	if (!queue->shared)
		remember_cells((struct kernel_queue *)queue);
	return 0;
}

static int64_t kernel_due_in(struct twheel *queue)
{
	int64_t delay = 0;
	int error = command(queue, TWHEEL_IOC_DUE_IN, &delay);

	return error ?: delay;
}

static int kernel_map_table(struct twheel *queue, struct twheel_table_layout *layout, void **memory)
{
	int error = command(queue, TWHEEL_IOC_TABLE_SETUP, layout);
	size_t size = layout->entries_offset + (size_t)layout->entries * layout->entry_size;

	if (error)
		return error;
	*memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, queue->fd, 0);
	if (*memory == MAP_FAILED)
		return -errno;
	queue->mapping = *memory;
	queue->mapping_size = size;
	return 0;
}

static int kernel_reserve_entries(struct twheel *queue, uint32_t first, uint32_t count)
{
	struct twheel_table_range range = { first, count };

	return command(queue, TWHEEL_IOC_TABLE_RESERVE, &range);
}

static int kernel_flush_table(struct twheel *queue, int64_t deadline)
{
	return command(queue, TWHEEL_IOC_TABLE_FLUSH, &deadline);
}

static void kernel_close(struct twheel *queue)
{
	if (queue->store.cells && !queue->shared && !belongs_to_parent(queue))
		forget_cells((struct kernel_queue *)queue);
	if (queue->mapping)
		munmap(queue->mapping, queue->mapping_size);
	if (queue->fd >= 0)
		close(queue->fd);
	free(queue);
}

static const struct twheel_backend_ops kernel_ops = {
	.kind = TWHEEL_BACKEND_KERNEL,
	.submit = kernel_submit,
	.read = kernel_read,
	.get = kernel_get,
	.list = kernel_list,
	.configure = kernel_configure,
	.info = kernel_info,
	.set_eventfd = kernel_set_eventfd,
	.map_cells = kernel_map_cells,
	.due_in = kernel_due_in,
	.map_table = kernel_map_table,
	.reserve_entries = kernel_reserve_entries,
	.flush_table = kernel_flush_table,
	.close = kernel_close,
};

int twheel_kernel_adopt(struct twheel **queue, int fd)
{
	struct kernel_queue *new;
	struct twheel_info info;

	if (ioctl(fd, TWHEEL_IOC_INFO, &info))
		return errno == EBADF || errno == EFAULT ? -errno : -ENOTTY;
	/* Every module of this release has it. An older one would fail later, or in silence. */
	if (!(info.features & TWHEEL_FEATURE_SIGNALS))
		return -ENOTTY;
	new = calloc(1, sizeof(*new));
	if (!new)
		return -ENOMEM;
	new->handle.ops = &kernel_ops;
	new->handle.fd = fd;
	new->forks = twheel_forks_watch();
	*queue = &new->handle;
	return 0;
}

int twheel_kernel_open(struct twheel **queue, bool inherit)
{
	/* A wait in twheel_read() ends at any signal, as on the other back end; read() would restart. */
	int fd = open("/dev/twheel", O_RDWR | O_NONBLOCK | (inherit ? 0 : O_CLOEXEC));
	int error;

	if (fd < 0) {
		if (errno == ENOENT || errno == ENXIO)
			return -ENODEV;
		return errno == EPERM ? -EACCES : -errno;
	}
	error = twheel_kernel_adopt(queue, fd);
	if (error)
		close(fd);
	return error;
}
