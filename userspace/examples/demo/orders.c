// SPDX-License-Identifier: MIT
/*
 * A shop gives each order a payment deadline, as one entry of a table. Most are paid, which cancels
 * the timer; the rest expire through epoll. Every order must end in exactly one of the two ways.
 *
 * Build: cc -O2 orders.c -ltwheel
 * With -DBESIDE_LIBEV -lev, it then runs the same orders through libev, and compares the costs.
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

#ifdef BESIDE_LIBEV
#include <ev.h>
#endif

#define BATCH 256
#define PAID_PERCENT 90
#define BUCKETS 24
#define BAR "########################################"

struct order {
	int64_t delay_ns;
	unsigned int paid, expired;
};

/* The work of each phase, and the memory, over the number of orders. */
struct costs {
	double place, pay, wait, bytes;
};

static struct twheel_table *table;
static struct order *orders;
static uint32_t *payers; /* order numbers, shuffled; the first nr_payers pay */
static size_t nr_orders = 1000000, nr_payers;
static int64_t window_ns = 10 * TWHEEL_SEC, tick_ns, opening_ns;

static size_t histogram[BUCKETS], nr_expired, nr_early; /* bucket i: under 2^i us past the tick */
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

static void place_orders(void)
{
	for (uint32_t i = 0; i < nr_orders; i++)
		check(twheel_table_arm(table, i, opening_ns + orders[i].delay_ns),
		      "cannot arm a timer");
}

static void take_payments(void)
{
	for (size_t i = 0; i < nr_payers; i++)
		orders[payers[i]].paid += twheel_prevent(table, payers[i]);
}

static void close_order(struct order *order, int64_t seen)
{
	int64_t deadline = opening_ns + order->delay_ns;
	int64_t tick = (deadline + tick_ns - 1) / tick_ns * tick_ns;
	int bucket = 0;

	order->expired++;
	nr_expired++;
	nr_early += seen < deadline;
	while (bucket < BUCKETS - 1 && seen - tick >= TWHEEL_USEC << bucket)
		bucket++;
	histogram[bucket]++;
	if (seen - tick > worst_past_tick)
		worst_past_tick = seen - tick;
	if (seen - deadline > worst_past_deadline)
		worst_past_deadline = seen - deadline;
}

/* Listens until a second after the last deadline, so that a stray event is caught too. */
static void expire_orders(void)
{
	struct twheel *queue = twheel_table_queue(table);
	struct epoll_event ready = { .events = EPOLLIN };
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	struct twheel_event events[BATCH];

	if (epoll < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(queue), &ready))
		check(-errno, "epoll");
	for (;;) {
		int64_t seen;
		int count;

		if (epoll_wait(epoll, &ready, 1, 1000) <= 0) {
			if (now() > opening_ns + 2 * window_ns + TWHEEL_SEC)
				break;
			continue;
		}
		count = check(twheel_read(queue, events, BATCH, 0), "cannot read events");
		seen = now();
		for (int i = 0; i < count; i++) {
			check(events[i].key < nr_orders ? 0 : -ERANGE, "an event for no order");
			close_order(&orders[events[i].key], seen);
		}
	}
	close(epoll);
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

/*
 * Under QEMU's instruction counter: all that the one CPU has done, interrupts included. Elsewhere:
 * the CPU time of this process.
 */
static int64_t work_done(void)
{
	long long idle = 0;
	char line[256];
	FILE *timers;

	if (!getenv("TWHEEL_ICOUNT"))
		return twheel_now(CLOCK_PROCESS_CPUTIME_ID);
	timers = fopen("/proc/timer_list", "re");
	check(timers ? 0 : -errno, "/proc/timer_list");
	while (fgets(line, sizeof(line), timers) &&
	       sscanf(line, " .idle_sleeptime : %lld", &idle) < 1)
		;
	fclose(timers);
	return now() - idle;
}

static double cost_of(void (*phase)(void))
{
	int64_t before = work_done();

	phase();
	return (double)(work_done() - before) / nr_orders;
}

static struct costs run_shop(long long free_before, void (*place)(void), void (*pay)(void),
			     void (*expire)(void))
{
	struct costs costs;

	opening_ns = now();
	costs.place = cost_of(place);
	costs.bytes = (double)(free_before - free_bytes()) / nr_orders;
	costs.pay = cost_of(pay);
	costs.wait = cost_of(expire);
	return costs;
}

static void print_costs(const char *name, struct costs costs)
{
	printf("%-14s %7.0f %7.0f %7.0f %7.0f %7.0f\n", name, costs.place, costs.pay, costs.wait,
	       costs.place + costs.pay + costs.wait, costs.bytes);
}

#ifdef BESIDE_LIBEV
static struct ev_loop *loop;
static ev_timer *watchers;
static int64_t woke_ns; /* read once in each turn, as above */

static void on_deadline(struct ev_loop *unused, ev_timer *watcher, int events)
{
	if (!woke_ns)
		woke_ns = now();
	close_order(&orders[watcher - watchers], woke_ns);
}

static void place_in_libev(void)
{
	ev_now_update(loop);
	for (size_t i = 0; i < nr_orders; i++) {
		ev_timer *watcher = &watchers[i];

		ev_timer_init(watcher, on_deadline, orders[i].delay_ns * 1e-9, 0);
		ev_timer_start(loop, watcher);
	}
}

static void pay_in_libev(void)
{
	for (size_t i = 0; i < nr_payers; i++) {
		orders[payers[i]].paid += ev_is_active(&watchers[payers[i]]) != 0;
		ev_timer_stop(loop, &watchers[payers[i]]);
	}
}

static void expire_in_libev(void)
{
	while (ev_run(loop, EVRUN_ONCE))
		woke_ns = 0;
}

/* The watchers' pages are not charged, since a real order would embed one. Their bytes are. */
static void compare_with_libev(void)
{
	long long free_before = free_bytes();

	loop = ev_loop_new(EVBACKEND_EPOLL);
	watchers = mmap(NULL, nr_orders * sizeof(*watchers), PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	check(loop && watchers != MAP_FAILED ? 0 : -ENOMEM, "cannot start libev");
	print_costs("libev", run_shop(free_before, place_in_libev, pay_in_libev, expire_in_libev));
}
#endif

static void invent_orders(void)
{
	orders = calloc(nr_orders, sizeof(*orders));
	payers = calloc(nr_orders, sizeof(*payers));
	check(orders && payers ? 0 : -ENOMEM, "cannot hold the orders");
	nr_payers = nr_orders * PAID_PERCENT / 100;
	for (size_t i = 0; i < nr_orders; i++) {
		size_t other = lrand48() % (i + 1);

		orders[i].delay_ns = window_ns + (int64_t)(drand48() * window_ns);
		payers[i] = payers[other];
		payers[other] = i;
	}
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
	printf("%zu expired, each at the next %g ms tick. From that tick to this program:\n",
	       nr_expired, tick_ns / 1e6);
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
	      "Places ORDERS orders (10 to 50000000; a million by default), each due between SECONDS\n"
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
	struct twheel_info info;
	struct costs costs;
	int status;

	if (argc > 3)
		exit_with_help(stderr);
	if (argc > 1)
		nr_orders = parse(argv[1], 10, 50000000);
	if (argc > 2)
		window_ns = parse(argv[2], 1, 86400) * TWHEEL_SEC;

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
	/* After that, or it would take the table's pages before their cost was counted. */
	check(twheel_table_open(&table, TWHEEL_BACKEND_KERNEL, CLOCK_MONOTONIC, nr_orders, 0),
	      "cannot open a table");
	check(twheel_get_info(twheel_table_queue(table), &info), "cannot query the table");
	tick_ns = info.resolution_ns;

	costs = run_shop(free_bytes(), place_orders, take_payments, expire_orders);
	print_lateness();
	status = audit();
	printf("\n%s for each order, with one call to place it and one to pay. Waiting has the\n"
	       "wake-ups, the expiries and the kernel's later look at each paid order.\n\n",
	       getenv("TWHEEL_ICOUNT") ? "Instructions" : "Nanoseconds of CPU time");
	printf("%-14s %7s %7s %7s %7s %7s\n", "", "place", "pay", "wait", "in all", "bytes");
	print_costs("twheel table", costs);
#ifdef BESIDE_LIBEV
	compare_with_libev();
#endif
	twheel_table_close(table);
	return status;
}
