// SPDX-License-Identifier: MIT
/* The queues' counts and totals, in Prometheus's text format. */
#include "service.h"

#include "../commands/commands.h"

#include <iconv.h>
#include <math.h>

struct page {
	FILE *text;
	const struct db *db;
	iconv_t from_utf8;
	const char *family;
};

static void start_family(struct page *page, const char *name, const char *type, const char *help)
{
	fprintf(page->text, "# HELP twheeld_%s %s\n# TYPE twheeld_%s %s\n", name, help, name, type);
	page->family = name;
}

static bool is_text(const struct page *page, struct slice name)
{
	char converted[4 * MAX_NAME_SIZE], *in = (char *)name.data, *out = converted;
	size_t room = sizeof(converted);

	return !memchr(name.data, 0, name.size) &&
	       iconv(page->from_utf8, &in, &name.size, &out, &room) != (size_t)-1;
}

/* Leaves the braces open for more labels. One label that is not UTF-8 would spoil the scrape. */
static void start_sample(const struct page *page, const char *suffix, struct slice queue)
{
	bool text = is_text(page, queue);

	fprintf(page->text, "twheeld_%s%s{queue%s=\"", page->family, suffix, text ? "" : "_hex");
	for (const char *at = queue.data; at < queue.data + queue.size; at++) {
		if (!text)
			fprintf(page->text, "%02x", (uint8_t)*at);
		else if (*at == '"' || *at == '\\' || *at == '\n')
			fprintf(page->text, "\\%c", *at == '\n' ? 'n' : *at);
		else
			fputc(*at, page->text);
	}
	fputc('"', page->text);
}

static void print_sample(const struct page *page, const char *suffix, struct slice queue,
			 double value)
{
	start_sample(page, suffix, queue);
	fprintf(page->text, "} %.16g\n", value);
}

static void print_labelled(const struct page *page, struct slice queue, const char *label,
			   const char *name, uint64_t value)
{
	start_sample(page, "", queue);
	fprintf(page->text, ",%s=\"%s\"} %llu\n", label, name, (unsigned long long)value);
}

static void print_messages(void *page, struct queue *queue)
{
	print_labelled(page, queue->name, "state", "delayed", queue->delayed);
	print_labelled(page, queue->name, "state", "ready", queue->ready + queue->doomed.count);
	print_labelled(page, queue->name, "state", "leased", queue->leased);
}

static void print_schedules(void *page, struct queue *queue)
{
	print_sample(page, "", queue->name, queue->schedules.count);
}

static void print_dropped(void *page, struct queue *queue)
{
	print_sample(page, "", queue->name, queue->dropped);
}

static void print_paused(void *page, struct queue *queue)
{
	print_sample(page, "", queue->name, queue->policy.paused);
}

static void print_age(void *context, struct queue *queue)
{
	const struct page *page = context;

	print_sample(page, "", queue->name, queue_oldest_age(page->db, queue) / 1e3);
}

static void print_queues(struct page *page, struct db *db)
{
	start_family(page, "messages", "gauge", "Messages in each state.");
	queue_for_each(db, print_messages, page);
	start_family(page, "schedules", "gauge", "Cron schedules.");
	queue_for_each(db, print_schedules, page);
	start_family(page, "paused", "gauge", "Whether takes are paused.");
	queue_for_each(db, print_paused, page);
	start_family(page, "oldest_ready_age_seconds", "gauge",
		     "How long the first in line has been due.");
	queue_for_each(db, print_age, page);
	start_family(page, "dropped_total", "counter", "Deaths with no dead-letter queue.");
	queue_for_each(db, print_dropped, page);
}

static void print_lateness(const struct page *page, const struct totals *totals)
{
	unsigned long long count = 0;

	for (size_t i = 0; i < LATENESS_BUCKETS; i++) {
		count += totals->late[i];
		start_sample(page, "_bucket", totals->name);
		if (isinf(lateness_bounds[i]))
			fprintf(page->text, ",le=\"+Inf\"} %llu\n", count);
		else
			fprintf(page->text, ",le=\"%g\"} %llu\n", lateness_bounds[i], count);
	}
	print_sample(page, "_sum", totals->name, totals->lateness_sum);
	print_sample(page, "_count", totals->name, count);
}

static void print_totals(struct page *page, const struct totals *all)
{
	static const char *const families[TOTAL_DIED][2] = {
		[TOTAL_ADDED] = { "added_total", "Messages added, by clients or schedules." },
		[TOTAL_DELIVERED] = { "delivered_total", "Deliveries, first and repeated." },
		[TOTAL_FINISHED] = { "finished_total",
				     "Messages acknowledged, or taken with NOACK." },
		[TOTAL_RETURNED] = { "returned_total",
				     "Deliveries that came back to be tried again." },
		[TOTAL_REDRIVEN] = { "redriven_total", "Dead letters returned to their sources." },
	};
	const struct totals *totals;

	for (size_t i = 0; i < TOTAL_DIED; i++) {
		start_family(page, families[i][0], "counter", families[i][1]);
		for (totals = all; totals; totals = totals->next)
			print_sample(page, "", totals->name, totals->counts[i]);
	}
	start_family(page, "died_total", "counter", "Deaths, by reason.");
	for (totals = all; totals; totals = totals->next)
		for (size_t reason = 1; reason < REASON_COUNT; reason++)
			print_labelled(page, totals->name, "reason", reason_names[reason],
				       totals->counts[TOTAL_DIED + reason - 1]);
	start_family(page, "lateness_seconds", "histogram", "From due time to first delivery.");
	for (totals = all; totals; totals = totals->next)
		print_lateness(page, totals);
}

static void print_single(struct page *page, const char *name, const char *help, uint64_t value)
{
	start_family(page, name, strstr(name, "_total") ? "counter" : "gauge", help);
	fprintf(page->text, "twheeld_%s %llu\n", name, (unsigned long long)value);
}

void service_print_metrics(struct service *service, FILE *text)
{
	const struct hub *hub = &service->hub;
	struct db *db = hub->db;
	struct page page = { text, db, iconv_open("UTF-16LE", "UTF-8"), NULL };

	db_read_clock(db);
	print_queues(&page, db);
	print_totals(&page, db->totals);
	print_single(&page, "keys", "Keys.", db->keys.count);
	print_single(&page, "clients", "Connected clients.", hub->client_count);
	print_single(&page, "buffered_bytes", "All clients' buffers.", hub->buffered);
	print_single(&page, "stalled", "Whether the store refuses a queue's backlog.",
		     !TAILQ_EMPTY(&db->stalled));
	print_single(&page, "commits_total", "Commits to the store.",
		     store_commit_count(db->store));
	print_single(&page, "failed_commits_total", "Commits that were undone.",
		     hub->failed_commits);
	print_single(&page, "failed_logins_total", "Wrong passwords.", hub->failed_logins);
	print_single(&page, "evicted_clients_total", "Clients closed for their buffers.",
		     hub->evictions);
	iconv_close(page.from_utf8);
}
