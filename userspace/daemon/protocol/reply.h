/* SPDX-License-Identifier: MIT */
/* Writing replies, in RESP2 or RESP3. */
#ifndef TWHEELD_REPLY_H
#define TWHEELD_REPLY_H

#include "../base.h"

struct output {
	struct buffer bytes;
	bool resp3;
};

void reply_status(struct output *output, const char *status);

/*
 * The text must start with a code, such as ERR. Returns false, so that a check can refuse a command
 * and return in one statement.
 */
bool reply_error(struct output *output, const char *format, ...) __printf(2, 3);

void reply_integer(struct output *output, int64_t value);
void reply_bulk(struct output *output, struct slice value);
void reply_text(struct output *output, const char *value_or_null);
void reply_nil(struct output *output);

/* Writes a name and its value, as one pair of a map. */
void reply_field(struct output *output, const char *name, int64_t value);

void reply_array(struct output *output, size_t count);
void reply_map(struct output *output, size_t pairs);
void reply_push(struct output *output, size_t count);

/* These insert the header before elements that have been written from @offset on. */
void reply_array_at(struct output *output, size_t offset, size_t count);
void reply_map_at(struct output *output, size_t offset, size_t pairs);

/* Does the same for a page of Redis's SCAN, which is a cursor and an array. */
void reply_page_at(struct output *output, size_t offset, uint32_t cursor, size_t count);

#endif
