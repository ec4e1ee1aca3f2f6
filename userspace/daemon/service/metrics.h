/* SPDX-License-Identifier: MIT */
/* What has been committed, in Prometheus's text format. It comes in parts, so that no client waits. */
#ifndef TWHEELD_METRICS_H
#define TWHEELD_METRICS_H

#include "service.h"

struct scrape;

/* The whole page shows the values of this moment, however long it takes to read. */
struct scrape *metrics_start(struct service *service);

/* Returns how many bytes it gave, which is 0 at the end. */
size_t metrics_read(struct scrape *scrape, char *bytes, size_t capacity);

void metrics_free(void *scrape);

#endif
