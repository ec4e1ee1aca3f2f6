// SPDX-License-Identifier: MIT
/* The two ways to fail: a transaction that is known to be undone, and an outcome that is not. */
#include "engine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void store_fail(struct store *store, const char *format, ...)
{
	va_list arguments;

	if (store->failed)
		return;
	store->failed = true;
	va_start(arguments, format);
	vsnprintf(store->error, sizeof(store->error), format, arguments);
	va_end(arguments);
}

void store_abandon(const char *format, ...)
{
	va_list arguments;
	char why[900];

	va_start(arguments, format);
	vsnprintf(why, sizeof(why), format, arguments);
	va_end(arguments);
	report("stopping: %s", why);
	_Exit(1);
}
