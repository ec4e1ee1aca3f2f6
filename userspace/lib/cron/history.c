// SPDX-License-Identifier: MIT
#include "history.h"

#include <string.h>
#include <sys/param.h>

#include "../saturate.h"

/* A gap as short as this, such as a restart leaves, is not worth a span of its own. */
#define MAX_GAP_NS (3600 * TWHEEL_SEC)

static bool continues(const struct twheel_cron *cron, const struct cron_span *span,
		      int64_t firing_ns)
{
	return span->last_ns > 0 && firing_ns > span->last_ns &&
	       (firing_ns - span->last_ns <= MAX_GAP_NS ||
		firing_ns == twheel_cron_next(cron, span->last_ns));
}

void twheel_cron_note_run(const struct twheel_cron *cron, struct cron_span *history, size_t count,
			  int64_t firing_ns)
{
	int64_t first_ns = firing_ns;
	size_t i = 0;

	while (i < count && !continues(cron, &history[i], firing_ns))
		i++;
	if (i < count)
		first_ns = history[i].first_ns;
	memmove(history + 1, history, (i < count ? i : count - 1) * sizeof(*history));
	*history = (struct cron_span){ first_ns, firing_ns };
}

static int64_t gap_between(const struct cron_span *a, const struct cron_span *b)
{
	return saturating_sub(MAX(a->first_ns, b->first_ns), MIN(a->last_ns, b->last_ns));
}

void twheel_cron_join_if_full(struct cron_span *history, size_t count)
{
	struct cron_span *last = &history[count - 1], *kept = history, *joined = last;

	if (!last->last_ns)
		return;
	for (struct cron_span *a = history; a < last; a++) {
		for (struct cron_span *b = a + 1; b <= last; b++) {
			if (gap_between(a, b) < gap_between(kept, joined)) {
				kept = a;
				joined = b;
			}
		}
	}
	kept->first_ns = MIN(kept->first_ns, joined->first_ns);
	kept->last_ns = MAX(kept->last_ns, joined->last_ns);
	memmove(joined, joined + 1, (last - joined) * sizeof(*joined));
	*last = (struct cron_span){};
}

static const struct cron_span *span_holding(const struct cron_span *history, size_t count,
					    int64_t firing_ns)
{
	for (const struct cron_span *span = history; span < history + count; span++)
		if (span->first_ns <= firing_ns && firing_ns <= span->last_ns)
			return span;
	return NULL;
}

int64_t twheel_cron_next_not_run(const struct twheel_cron *cron, const struct cron_span *history,
				 size_t count, int64_t after_ns)
{
	int64_t next_ns = twheel_cron_next(cron, after_ns);
	const struct cron_span *span;

	while (next_ns != TWHEEL_NEVER && (span = span_holding(history, count, next_ns)))
		next_ns = twheel_cron_next(cron, span->last_ns);
	return next_ns;
}
