// SPDX-License-Identifier: MIT
/* What both engines share: starting libsodium, failing a transaction, and ending the process. */
#include "engine.h"

#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool store_start_hashing(void)
{
	return sodium_init() >= 0 || report("cannot start libsodium");
}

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
