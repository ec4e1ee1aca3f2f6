/* SPDX-License-Identifier: MIT */
/* What has been committed, in Prometheus's text format. It comes in parts, so that no client waits. */
#ifndef TWHEELD_METRICS_H
#define TWHEELD_METRICS_H

#include "service.h"

#include <stdio.h>

struct page;

/* Prints the first part. The others are as of this moment too. */
struct page *metrics_start(struct service *service, FILE *text);

/* Prints the next part, or returns false if there is none. */
bool metrics_print_more(struct page *page, FILE *text);

void metrics_free(struct page *page);

#endif
