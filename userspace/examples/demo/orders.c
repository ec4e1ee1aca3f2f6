// SPDX-License-Identifier: MIT
/*
 * A shop gives each order a payment deadline. Most are paid, which cancels the timer; the rest
 * expire through epoll, on one thread. Every order must end in exactly one of the two ways.
 *
 * Build: cc -O2 orders.c -ltwheel
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <twheel.h>
#include <unistd.h>

#define BATCH 256
#define PAID_PERCENT 90
#define BUCKETS 24
#define BAR "########################################"

struct order {
	int64_t deadline_ns;
	unsigned int paid, expired;
};

static struct twheel *queue;
static struct order *orders;
static uint32_t *payers; /* order numbers, shuffled; the first nr_payers pay */
static size_t nr_orders = 1000000, nr_payers;
static int64_t window_ns = 10 * TWHEEL_SEC, tick_ns;

static size_t histogram[BUCKETS], nr_early; /* bucket i: under 2^i us past the tick */
static int64_t worst_past_tick, worst_past_deadline;

static int check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "twheel-demo: %s: %s\n", what, twheel_strerror(result));
		exit(1);
	}
	return result;
}

static int64_t now(void)
{
	return twheel_now(CLOCK_MONOTONIC);
}

static size_t batch_size(size_t left)
{
	return left < BATCH ? left : BATCH;
}

/* A short count hides the error; trying the rest again brings it out. */
static void apply(const struct twheel_op *ops, size_t count, int32_t *states)
{
	for (size_t done = 0; done < count;)
		done += check(twheel_apply_many(queue, ops + done, count - done,
						states ? states + done : NULL),
			      "cannot change a timer");
}

static void place_orders(int64_t start)
{
	struct twheel_op ops[BATCH];

	for (size_t first = 0; first < nr_orders; first += BATCH) {
		size_t count = batch_size(nr_orders - first);

		for (size_t i = 0; i < count; i++) {
			struct order *order = &orders[first + i];

			order->deadline_ns += start;
			ops[i] = twheel_op_arm_at(first + i, 0, CLOCK_MONOTONIC,
						  order->deadline_ns);
		}
		apply(ops, count, NULL);
	}
}

static void take_payments(void)
{
	struct twheel_op ops[BATCH];
	int32_t states[BATCH];

	for (size_t first = 0; first < nr_payers; first += BATCH) {
		size_t count = batch_size(nr_payers - first);

		for (size_t i = 0; i < count; i++)
			ops[i] = twheel_op_cancel(payers[first + i]);
		apply(ops, count, states);
		for (size_t i = 0; i < count; i++)
			orders[ops[i].key].paid += states[i] != TWHEEL_ABSENT;
	}
}

static void close_order(struct order *order, int64_t seen)
{
	int64_t tick = (order->deadline_ns + tick_ns - 1) / tick_ns * tick_ns;
	int bucket = 0;

	order->expired++;
	nr_early += seen < order->deadline_ns;
	while (bucket < BUCKETS - 1 && seen - tick >= TWHEEL_USEC << bucket)
		bucket++;
	histogram[bucket]++;
	if (seen - tick > worst_past_tick)
		worst_past_tick = seen - tick;
	if (seen - order->deadline_ns > worst_past_deadline)
		worst_past_deadline = seen - order->deadline_ns;
}

/* Listens until a second after the last deadline, so that a stray event is caught too. */
static size_t expire_orders(int64_t last_deadline)
{
	struct epoll_event ready = { .events = EPOLLIN };
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	struct twheel_event events[BATCH];
	size_t wakeups = 0;

	if (epoll < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(queue), &ready))
		check(-errno, "epoll");
	for (;;) {
		int64_t seen = now();
		int count;

		if (epoll_wait(epoll, &ready, 1, 1000) <= 0) {
			if (seen > last_deadline)
				break;
			continue;
		}
		wakeups++;
		count = check(twheel_read(queue, events, BATCH, 0), "cannot read events");
		seen = now();
		for (int i = 0; i < count; i++) {
			check(events[i].key < nr_orders ? 0 : -ERANGE, "an event for no order");
			close_order(&orders[events[i].key], seen);
		}
	}
	close(epoll);
	return wakeups;
}

/* MemFree would leave out the megabytes that wait on each CPU's own list. */
static long long free_bytes(void)
{
	FILE *zones = fopen("/proc/zoneinfo", "re");
	long long total = 0, pages;
	char line[256];

	check(zones ? 0 : -errno, "/proc/zoneinfo");
	while (fgets(line, sizeof(line), zones))
		if (sscanf(line, " pages free %lld", &pages) == 1 ||
		    sscanf(line, " count: %lld", &pages) == 1)
			total += pages;
	fclose(zones);
	return total * sysconf(_SC_PAGESIZE);
}

static void invent_orders(void)
{
	orders = calloc(nr_orders, sizeof(*orders));
	payers = calloc(nr_orders, sizeof(*payers));
	check(orders && payers ? 0 : -ENOMEM, "cannot hold the orders");
	nr_payers = nr_orders * PAID_PERCENT / 100;
	for (size_t i = 0; i < nr_orders; i++) {
		size_t other = lrand48() % (i + 1);

		orders[i].deadline_ns = window_ns + (int64_t)(drand48() * window_ns);
		payers[i] = payers[other];
		payers[other] = i;
	}
}

static void print_rate(const char *what, size_t count, int64_t elapsed)
{
	printf("%-9s %8zu orders in %7.1f ms: %5.2f million a second, %.0f %s each\n", what, count,
	       elapsed / 1e6, count * 1e3 / elapsed, (double)elapsed / count,
	       getenv("TWHEEL_ICOUNT") ? "instructions" : "ns");
}

static void print_lateness(void)
{
	int first = 0, last = BUCKETS - 1;
	size_t tallest = 1;

	while (first < last && !histogram[first])
		first++;
	while (last > first && !histogram[last])
		last--;
	for (int i = first; i <= last; i++)
		if (histogram[i] > tallest)
			tallest = histogram[i];
	printf("\nA deadline comes due at the next %g ms tick. From that tick to this program:\n",
	       tick_ns / 1e6);
	for (int i = first; i <= last; i++)
		printf("  %s %7ld us %8zu %.*s\n", i < BUCKETS - 1 ? "under" : " over",
		       1L << (i < BUCKETS - 1 ? i : i - 1), histogram[i],
		       (int)((histogram[i] * strlen(BAR) + tallest - 1) / tallest), BAR);
	printf("The latest was %.0f us past its tick; the most past a deadline was %.0f us.\n\n",
	       worst_past_tick / 1e3, worst_past_deadline / 1e3);
}

static int audit(void)
{
	size_t lost = 0, doubled = 0;

	for (size_t i = 0; i < nr_orders; i++) {
		lost += orders[i].paid + orders[i].expired == 0;
		doubled += orders[i].paid + orders[i].expired > 1;
	}
	printf("%s: %zu lost, %zu doubled, %zu early.\n",
	       lost || doubled || nr_early ? "FAILED" : "Every order had exactly one outcome", lost,
	       doubled, nr_early);
	return lost || doubled || nr_early;
}

static void exit_with_help(FILE *to)
{
	fputs("usage: twheel-demo [ORDERS [SECONDS]]\n"
	      "Places ORDERS orders (10 to 100000000; a million by default), each due between SECONDS\n"
	      "and twice SECONDS later (1 to 86400; 10 by default). Needs /dev/twheel.\n",
	      to);
	exit(to == stderr ? 2 : 0);
}

static long parse(const char *text, long least, long most)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (*end || value < least || value > most)
		exit_with_help(strcmp(text, "--help") ? stderr : stdout);
	return value;
}

int main(int argc, char **argv)
{
	int64_t start, placed, paying, paid;
	size_t wakeups, expired = 0;
	struct twheel_info info;
	long long bytes;

	if (argc > 3)
		exit_with_help(stderr);
	if (argc > 1)
		nr_orders = parse(argv[1], 10, 100000000);
	if (argc > 2)
		window_ns = parse(argv[2], 1, 86400) * TWHEEL_SEC;
	check(twheel_open(&queue, TWHEEL_BACKEND_KERNEL, 0), "cannot open a queue");
	check(twheel_get_info(queue, &info), "cannot query the queue");
	tick_ns = info.resolution_ns;

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (getenv("TWHEEL_ICOUNT"))
		puts("This CPU is emulated: its clock counts one instruction as one nanosecond and skips\n"
		     "idle time. The figures are repeatable, but leave out cache misses.\n");
	else if (getenv("TWHEEL_GUEST"))
		puts("This is a QEMU guest. Without KVM, its times mostly measure the emulator.\n");
	printf("%zu orders must each be paid within %lld to %lld s, and %d%% will be.\n\n",
	       nr_orders, window_ns / TWHEEL_SEC, 2 * window_ns / TWHEEL_SEC, PAID_PERCENT);
	invent_orders();
	/* Waiting for a page, or for khugepaged to merge some, would pass for lateness. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	mlockall(MCL_CURRENT);

	bytes = free_bytes();
	start = now();
	place_orders(start);
	placed = now();
	bytes -= free_bytes();
	paying = now();
	take_payments();
	paid = now();
	print_rate("placed", nr_orders, placed - start);
	print_rate("paid", nr_payers, paid - paying);
	printf("memory    %8.1f bytes of kernel memory per timer (the fall in free memory)\n",
	       (double)bytes / nr_orders);

	wakeups = expire_orders(start + 2 * window_ns);
	for (int i = 0; i < BUCKETS; i++)
		expired += histogram[i];
	printf("expired   %8zu orders through epoll, in %zu wake-ups\n", expired, wakeups);
	print_lateness();
	twheel_close(queue);
	return audit();
}
