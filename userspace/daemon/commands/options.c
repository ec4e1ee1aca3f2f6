// SPDX-License-Identifier: MIT
/* Checking arguments, and parsing options that may come in any order. */
#include "commands.h"

#define YEAR_MS (365LL * 86400 * 1000)

/* As Unix seconds, this range is the years 2001 to 2286. As milliseconds, it is early 1970. */
#define MIN_UNIX_SECONDS 1000000000LL
#define MAX_UNIX_SECONDS 9999999999LL

static bool is_near_now(const struct db *db, int64_t unix_ms)
{
	return unix_ms > MAX(db->now - YEAR_MS, MIN_UNIX_SECONDS * 1000) &&
	       unix_ms < db->now + 10 * YEAR_MS;
}

/* Refuses a time that was surely meant in another unit, or an instant given as a duration. */
static bool check_unit(struct call *call, const struct option *option, long long value)
{
	bool instant = option->type == OPTION_INSTANT;

	if (instant && value >= MIN_UNIX_SECONDS && value <= MAX_UNIX_SECONDS)
		return reply_error(
			call->output,
			"ERR %s takes Unix milliseconds, and %lld looks like seconds: as it stands it is in 1970. Send %lld000",
			option->name, value, value);
	if (instant && is_near_now(call->db, value / 1000))
		return reply_error(
			call->output,
			"ERR %s takes Unix milliseconds, and %lld looks like microseconds",
			option->name, value);
	if (!instant && (is_near_now(call->db, value) || is_near_now(call->db, value / 1000)))
		return reply_error(
			call->output,
			"ERR %s takes a duration in milliseconds, and %lld looks like a Unix time: as it stands it is %lld years",
			option->name, value, value / YEAR_MS);
	return true;
}

bool parse_bounded(struct call *call, const struct option *option, struct slice text,
		   int64_t *value)
{
	if (slice_to_integer(text, value) && *value >= option->min && *value <= MAX_OPTION_INTEGER)
		return option->type == OPTION_COUNT || check_unit(call, option, *value);
	return reply_error(call->output,
			   "ERR %s must be an integer from %lld to %lld, not '%.*s'%s",
			   option->name, (long long)option->min, MAX_OPTION_INTEGER,
			   excerpt_size(text), text.data,
			   option->type == OPTION_COUNT ? "" : ": times are in milliseconds");
}

static bool check_conflicts(struct call *call, struct option *const *options,
			    const struct option *option)
{
	if (option->given)
		return reply_error(call->output, "ERR syntax error: %s is given twice",
				   option->name);
	for (; *options && option->excludes; options++)
		if ((*options)->given && (*options)->excludes == option->excludes)
			return reply_error(call->output,
					   "ERR syntax error: %s and %s exclude each other",
					   (*options)->name, option->name);
	return true;
}

bool parse_option_list(struct call *call, size_t first, struct option *const *options)
{
	for (size_t at = first; at < call->argc; at++) {
		struct option *option = options[0];

		for (size_t i = 1; option && !slice_is(call->argv[at], option->name); i++)
			option = options[i];
		if (!option)
			return reply_error(call->output,
					   "ERR syntax error: '%s' has no option '%.*s'",
					   call->command->name, excerpt_size(call->argv[at]),
					   call->argv[at].data);
		if (!check_conflicts(call, options, option))
			return false;
		option->given = true;
		if (option->type == OPTION_FLAG)
			continue;
		if (option->type == OPTION_PAIR && at + 1 < call->argc &&
		    slice_is(call->argv[at + 1], "DEFAULT")) {
			option->integer = -1;
			at++;
			continue;
		}
		if (++at + (option->type == OPTION_PAIR) >= call->argc)
			return reply_error(call->output, "ERR syntax error: %s needs %s",
					   option->name,
					   option->type == OPTION_PAIR ? "two values" : "a value");
		option->text = call->argv[at];
		if (option->type != OPTION_TEXT &&
		    !parse_bounded(call, option, option->text, &option->integer))
			return false;
		if (option->type == OPTION_PAIR &&
		    !parse_bounded(call, option, call->argv[++at], &option->second))
			return false;
	}
	return true;
}

void reply_unknown_subcommand(struct call *call)
{
	reply_error(call->output,
		    "ERR unknown subcommand or wrong number of arguments for '%s %.*s'",
		    call->command->name, excerpt_size(call->argv[1]), call->argv[1].data);
}

bool check_name(struct call *call, const char *what, struct slice name)
{
	if (!name.size || name.size > MAX_NAME_SIZE)
		return reply_error(call->output, "ERR %s must have 1 to %d bytes, not %zu", what,
				   MAX_NAME_SIZE, name.size);
	return true;
}
