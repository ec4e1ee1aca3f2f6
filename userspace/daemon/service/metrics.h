/* SPDX-License-Identifier: MIT */
/* The metrics, in Prometheus's text format. They are printed in parts, so that no client waits. */
#ifndef TWHEELD_METRICS_H
#define TWHEELD_METRICS_H

#include "service.h"

struct scrape;

/* Takes a snapshot, so that the whole page shows this moment however long it takes to read. */
struct scrape *metrics_start(struct service *service);

/* Copies the next part of the page into @bytes. Returns its size, which is 0 at the end. */
size_t metrics_read(struct scrape *scrape, char *bytes, size_t capacity);

void metrics_free(void *scrape);

#endif
