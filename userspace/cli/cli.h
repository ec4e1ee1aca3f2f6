/* SPDX-License-Identifier: MIT */
/* The subcommands of twheel(1), and the helpers that they share. */
#ifndef TWHEEL_CLI_H
#define TWHEEL_CLI_H

#include <err.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <twheel.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

#define EXIT_USAGE 2

/* The arguments as they were typed, or NULL for those that were not given. */
struct arguments {
	const char *operand;
	const char *count, *duration, *from, *interval, *tz;
	bool json;
};

/* Each subcommand returns the exit status. */
int run_cron(const struct arguments *arguments);
int run_delay(const struct arguments *arguments);
int run_latency(const struct arguments *arguments);
int run_list(const struct arguments *arguments);
int run_status(const struct arguments *arguments);
int run_top(const struct arguments *arguments);

/* The helpers are in common.c. All but read_text() print an error and exit if they fail. */

/* Checks and returns the @result of a library function. The error reads "cannot @action". */
int must(int result, const char *action);
void *must_resize(void *array, size_t count, size_t size);
void flush_output(void);

uint64_t number_argument(const char *name, const char *text, uint64_t min, uint64_t max);
int64_t duration_argument(const char *name, const char *text);

void warn_if_in_process(const struct twheel *queue);
const char *backend_name(const struct twheel *queue);

/* Reads a small file of /proc or /sys as a string. Returns 0 or a negative errno. */
int read_text(int directory, const char *path, char *text, size_t size);

/* Finds the line of @text that starts with "@name:". Returns what follows the colon, or NULL. */
const char *find_field(const char *text, const char *name);
uint64_t number_field(const char *text, const char *name);

/* Prints a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void print_json_string(const char *text);

#endif
