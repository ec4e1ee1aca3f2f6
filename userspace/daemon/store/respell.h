/* SPDX-License-Identifier: MIT */
/*
 * Stores older than SQLite format 3 and PostgreSQL schema 2 may hold schedules in spellings that
 * are now refused as ambiguous. Their migration uses these to get a spelling with the same firings.
 */
#ifndef TWHEELD_RESPELL_H
#define TWHEELD_RESPELL_H

#include "../base.h"

/* Each returns a string to be freed, or NULL if the stored one can stay. */
char *respell_expression(struct slice expression, struct slice zone);
char *respell_zone(struct slice zone);

#endif
