// SPDX-License-Identifier: MIT
/* The queues' counts and totals, in Prometheus's text format. */
#include "metrics.h"

#include "../commands/commands.h"

#include <iconv.h>
#include <stdio.h>

/* The metrics that have a line for each queue. Those from TOTALS on come from struct totals. */
enum family {
	MESSAGES,
	SCHEDULES,
	PAUSED,
	AGE,
	DROPPED,
	TOTALS,
	DIED = TOTALS + TOTAL_DIED,
	LATENESS,
	FAMILIES
};

/* The name, type and help text of each metric. */
static const char *const families[FAMILIES][3] = {
	[MESSAGES] = { "messages", "gauge", "Messages in each state." },
	[SCHEDULES] = { "schedules", "gauge", "Cron schedules." },
	[PAUSED] = { "paused", "gauge", "Whether takes are paused." },
	[AGE] = { "oldest_ready_age_seconds", "gauge", "How long the next message has been due." },
	[DROPPED] = { "dropped_total", "counter", "Deaths with no dead-letter queue." },
	[TOTALS + TOTAL_ADDED] = { "added_total", "counter",
				   "Messages added, by clients or schedules." },
	[TOTALS + TOTAL_DELIVERED] = { "delivered_total", "counter",
				       "Deliveries, first and repeated." },
	[TOTALS + TOTAL_FINISHED] = { "finished_total", "counter",
				      "Messages acknowledged, or taken with NOACK." },
	[TOTALS + TOTAL_RETURNED] = { "returned_total", "counter",
				      "Deliveries that came back to be tried again." },
	[TOTALS + TOTAL_REDRIVEN] = { "redriven_total", "counter",
				      "Dead letters returned to their sources." },
	[DIED] = { "died_total", "counter", "Deaths, by reason." },
	[LATENESS] = { "lateness_seconds", "histogram", "From due time to first delivery." },
};

/* A queue as it was when the scrape began. All are copied at once, and printed in parts. */
struct sample {
	size_t name_at, name_size;
	size_t delayed, ready, leased;
	double values[TOTALS]; /* by family; MESSAGES uses the fields above */
};

struct scrape {
	FILE *text; /* prints into @part */
	struct buffer part;
	size_t sent; /* how much of @part has been read */
	const struct db *db;
	iconv_t from_utf8;
	struct buffer samples, names;
	struct buffer totals; /* copies of struct totals; their names belong to @db */
	enum family family;
	size_t next_sample;
};

static void start_family(struct scrape *scrape, const char *name, const char *type,
			 const char *help)
{
	fprintf(scrape->text, "# HELP twheeld_%s %s\n# TYPE twheeld_%s %s\n", name, help, name,
		type);
}

static bool is_text(const struct scrape *scrape, struct slice name)
{
	char converted[4 * MAX_NAME_SIZE], *in = (char *)name.data, *out = converted;
	size_t capacity = sizeof(converted);

	return !memchr(name.data, 0, name.size) &&
	       iconv(scrape->from_utf8, &in, &name.size, &out, &capacity) != (size_t)-1;
}

/*
 * Prints one line of the current family, with a second label unless @label is NULL. A name that is
 * not UTF-8 is printed in hexadecimal, because Prometheus would otherwise reject the whole page.
 */
static void print_line(const struct scrape *scrape, const char *suffix, struct slice queue,
		       const char *label, const char *label_value, double value)
{
	bool text = is_text(scrape, queue);

	fprintf(scrape->text, "twheeld_%s%s{queue%s=\"", families[scrape->family][0], suffix,
		text ? "" : "_hex");
	for (const char *at = queue.data; at < queue.data + queue.size; at++) {
		if (!text)
			fprintf(scrape->text, "%02x", (uint8_t)*at);
		else if (*at == '"' || *at == '\\' || *at == '\n')
			fprintf(scrape->text, "\\%c", *at == '\n' ? 'n' : *at);
		else
			fputc(*at, scrape->text);
	}
	if (label)
		fprintf(scrape->text, "\",%s=\"%s", label, label_value);
	fprintf(scrape->text, "\"} %.16g\n", value);
}

static void copy_queue(void *context, struct queue *queue)
{
	struct scrape *scrape = context;
	struct sample sample = {
		.name_at = scrape->names.size,
		.name_size = queue->name.size,
		.delayed = queue->counts[ITEM_DELAYED],
		.ready = queue_count_ready(queue),
		.leased = queue->counts[ITEM_LEASED],
		.values[SCHEDULES] = queue->schedules.count,
		.values[PAUSED] = queue->row.paused,
		.values[AGE] = queue_oldest_age(scrape->db, queue) / 1e3,
		.values[DROPPED] = queue->row.dropped,
	};

	buffer_append(&scrape->names, queue->name.data, queue->name.size);
	buffer_append(&scrape->samples, &sample, sizeof(sample));
}

static void print_queue(const struct scrape *scrape, const struct sample *sample)
{
	struct slice name = { scrape->names.data + sample->name_at, sample->name_size };

	if (scrape->family != MESSAGES) {
		print_line(scrape, "", name, NULL, NULL, sample->values[scrape->family]);
		return;
	}
	print_line(scrape, "", name, "state", "delayed", sample->delayed);
	print_line(scrape, "", name, "state", "ready", sample->ready);
	print_line(scrape, "", name, "state", "leased", sample->leased);
}

static void print_lateness(const struct scrape *scrape, const struct totals *totals)
{
	for (size_t i = 0; i < LATENESS_BUCKETS; i++)
		print_line(scrape, "_bucket", totals->name, "le", lateness_bounds[i].label,
			   totals->late[i]);
	print_line(scrape, "_sum", totals->name, NULL, NULL, totals->lateness_sum);
	print_line(scrape, "_count", totals->name, NULL, NULL, totals->late[LATENESS_BUCKETS - 1]);
}

static void print_totals(const struct scrape *scrape, const struct totals *totals)
{
	if (scrape->family == LATENESS)
		print_lateness(scrape, totals);
	else if (scrape->family == DIED)
		for (size_t reason = 1; reason < REASON_COUNT; reason++)
			print_line(scrape, "", totals->name, "reason", reason_names[reason],
				   totals->counts[TOTAL_DIED + reason - 1]);
	else
		print_line(scrape, "", totals->name, NULL, NULL,
			   totals->counts[scrape->family - TOTALS]);
}

/* Prints the current family's lines for one queue, or moves on to the next family. */
static void print_more(struct scrape *scrape)
{
	const struct sample *samples = (const void *)scrape->samples.data;
	const struct totals *totals = (const void *)scrape->totals.data;
	const char *const *family = families[scrape->family];
	size_t at = scrape->next_sample++;

	if (!at)
		start_family(scrape, family[0], family[1], family[2]);
	if (scrape->family < TOTALS && at < scrape->samples.size / sizeof(*samples)) {
		print_queue(scrape, &samples[at]);
	} else if (scrape->family >= TOTALS && at < scrape->totals.size / sizeof(*totals)) {
		print_totals(scrape, &totals[at]);
	} else {
		scrape->family++;
		scrape->next_sample = 0;
	}
}

size_t metrics_read(struct scrape *scrape, char *bytes, size_t capacity)
{
	while (!scrape->sent && scrape->family < FAMILIES && (size_t)ftell(scrape->text) < capacity)
		print_more(scrape);
	if (fflush(scrape->text) || ferror(scrape->text))
		out_of_memory();
	capacity = MIN(capacity, scrape->part.size - scrape->sent);
	memcpy(bytes, scrape->part.data + scrape->sent, capacity);
	scrape->sent += capacity;
	if (scrape->sent == scrape->part.size) {
		rewind(scrape->text);
		scrape->sent = 0;
	}
	return capacity;
}

static void print_single(struct scrape *scrape, const char *name, const char *help, uint64_t value)
{
	start_family(scrape, name, strstr(name, "_total") ? "counter" : "gauge", help);
	fprintf(scrape->text, "twheeld_%s %llu\n", name, (unsigned long long)value);
}

struct scrape *metrics_start(struct service *service)
{
	const struct shared_state *shared = &service->shared;
	struct db *db = shared->db;
	struct scrape *scrape = allocate(sizeof(*scrape));

	scrape->db = db;
	scrape->from_utf8 = iconv_open("UTF-16LE", "UTF-8");
	scrape->text = open_memstream(&scrape->part.data, &scrape->part.size);
	if (!scrape->text)
		out_of_memory();
	db_read_clock(db);
	queue_for_each(db, copy_queue, scrape);
	for (const struct totals *totals = db->totals; totals; totals = totals->next)
		buffer_append(&scrape->totals, totals, sizeof(*totals));
	print_single(scrape, "keys", "Keys.", db->keys.count);
	print_single(scrape, "clients", "Connected clients.", shared->client_count);
	print_single(scrape, "buffered_bytes", "All clients' buffers.", shared->buffered);
	print_single(scrape, "stalled", "Whether the store refuses a queue's backlog.",
		     !TAILQ_EMPTY(&db->stalled));
	print_single(scrape, "commits_total", "Commits to the store.", db->store->commits);
	print_single(scrape, "failed_commits_total", "Commits that were undone.",
		     shared->failed_commits);
	print_single(scrape, "failed_logins_total", "Wrong passwords.", shared->failed_logins);
	print_single(scrape, "evicted_clients_total", "Clients closed for their buffers.",
		     shared->evictions);
	return scrape;
}

void metrics_free(void *context)
{
	struct scrape *scrape = context;

	fclose(scrape->text);
	buffer_release(&scrape->part);
	iconv_close(scrape->from_utf8);
	buffer_release(&scrape->samples);
	buffer_release(&scrape->names);
	buffer_release(&scrape->totals);
	free(scrape);
}
