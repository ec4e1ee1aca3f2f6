// SPDX-License-Identifier: MIT
/* The commands for expiring keys. Their replies and errors are Redis's, word for word. */
#include "commands.h"

/* The options of SET and EXPIRE, as bits. Unlike those of the DQ commands, they may be repeated. */
enum key_option {
	EX = 1 << 0,
	PX = 1 << 1,
	NX = 1 << 2,
	XX = 1 << 3,
	GT = 1 << 4,
	LT = 1 << 5,
	GET = 1 << 6,
	KEEPTTL = 1 << 7,
	EXAT = 1 << 8,
	PXAT = 1 << 9,
	TAKES_TIME = EX | PX | EXAT | PXAT,
};

/* Returns 0 for a word that is no option. The commonest options come first. */
static int find_option(struct slice word)
{
	static const char *const names[] = { "ex", "px",  "nx",	     "xx",   "gt",
					     "lt", "get", "keepttl", "exat", "pxat" };

	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++)
		if (slice_is(word, names[bit]))
			return 1 << bit;
	return 0;
}

/* Converts @text, a number of units of @unit ms after @base, to an instant. */
static bool parse_expiry(struct call *call, struct slice text, int64_t min, int64_t unit,
			 int64_t base, int64_t *expires)
{
	int64_t amount;

	if (!slice_to_integer(text, &amount))
		return reply_error(call->output, "ERR value is not an integer or out of range");
	if (amount < min || __builtin_mul_overflow(amount, unit, expires) ||
	    __builtin_add_overflow(*expires, base, expires))
		return reply_error(call->output, "ERR invalid expire time in '%s' command",
				   call->command->name);
	return true;
}

static void reply_value(struct call *call, const struct item *key)
{
	if (key)
		reply_bulk(call->output,
			   call->db->rows->read_key_value(call->db->store, key->number));
	else
		reply_nil(call->output);
}

static bool parse_set_options(struct call *call, int *options, int64_t *expires)
{
	struct slice time = {};

	for (size_t i = 3; i < call->argc; i++) {
		int option = find_option(call->argv[i]);

		if (!option || option & (GT | LT) || (option & TAKES_TIME && i + 1 == call->argc))
			return reply_error(call->output, "ERR syntax error");
		if (option & TAKES_TIME)
			time = call->argv[++i];
		*options |= option;
	}
	if ((*options & NX && *options & XX) ||
	    __builtin_popcount(*options & (TAKES_TIME | KEEPTTL)) > 1)
		return reply_error(call->output, "ERR syntax error");
	if (!(*options & TAKES_TIME))
		return true;
	return parse_expiry(call, time, 1, *options & (EX | EXAT) ? 1000 : 1,
			    *options & (EX | PX) ? call->db->now : 0, expires);
}

static void set(struct call *call)
{
	struct item *old = NULL;
	int64_t expires = 0;
	int options = 0;
	bool declined;

	if (!parse_set_options(call, &options, &expires))
		return;
	if (call->argc > 3)
		old = key_find(call->db, call->argv[1]);
	if (old && options & KEEPTTL)
		expires = old->due;
	declined = options & (old ? NX : XX);
	if (options & GET)
		reply_value(call, old);
	else if (declined)
		reply_nil(call->output);
	else
		reply_status(call->output, "OK");
	if (!declined)
		key_set(call->db, call->argv[1], call->argv[2], expires);
}

/* Returns the ms in the command's unit of time: 1 for PSETEX, PEXPIRE, PEXPIREAT and PTTL. */
static int64_t unit_of(const struct call *call)
{
	return call->command->name[0] == 'p' ? 1 : 1000;
}

static void setex(struct call *call)
{
	int64_t expires = 0;

	if (!parse_expiry(call, call->argv[2], 1, unit_of(call), call->db->now, &expires))
		return;
	key_set(call->db, call->argv[1], call->argv[3], expires);
	reply_status(call->output, "OK");
}

static void setnx(struct call *call)
{
	bool absent = !key_find(call->db, call->argv[1]);

	if (absent)
		key_set(call->db, call->argv[1], call->argv[2], 0);
	reply_integer(call->output, absent);
}

static void exists(struct call *call)
{
	size_t count = 0;

	for (size_t i = 1; i < call->argc; i++)
		count += !!key_find(call->db, call->argv[i]);
	reply_integer(call->output, count);
}

static void get(struct call *call)
{
	reply_value(call, key_find(call->db, call->argv[1]));
}

static void del(struct call *call)
{
	size_t count = 0;

	for (size_t i = 1; i < call->argc; i++) {
		struct item *key = key_find(call->db, call->argv[i]);

		if (key) {
			item_delete(call->db, key);
			count++;
		}
	}
	reply_integer(call->output, count);
}

static bool parse_conditions(struct call *call, int *conditions)
{
	for (size_t i = 3; i < call->argc; i++) {
		int option = find_option(call->argv[i]);

		if (!(option & (NX | XX | GT | LT)))
			return reply_error(call->output, "ERR Unsupported option %.*s",
					   excerpt_size(call->argv[i]), call->argv[i].data);
		*conditions |= option;
	}
	if ((*conditions & NX && *conditions != NX) || (*conditions & GT && *conditions & LT))
		return reply_error(call->output,
				   "ERR %s options at the same time are not compatible",
				   *conditions & NX ? "NX and XX, GT or LT" : "GT and LT");
	return true;
}

static int conditions_met(const struct item *key, int64_t expires)
{
	if (!key->due)
		return NX | LT;
	return XX | (expires > key->due ? GT : 0) | (expires < key->due ? LT : 0);
}

static void expire(struct call *call)
{
	int64_t base = strstr(call->command->name, "expireat") ? 0 : call->db->now;
	struct item *key = key_find(call->db, call->argv[1]);
	int conditions = 0;
	int64_t expires = 0;

	if (!parse_conditions(call, &conditions) ||
	    !parse_expiry(call, call->argv[2], INT64_MIN, unit_of(call), base, &expires))
		return;
	if (!key || conditions & ~conditions_met(key, expires)) {
		reply_integer(call->output, 0);
		return;
	}
	/* Redis treats a time in the past as a deletion, and so sends no notice. */
	if (expires <= call->db->now)
		item_delete(call->db, key);
	else
		key_set_expiry(call->db, key, expires);
	reply_integer(call->output, 1);
}

static void ttl(struct call *call)
{
	const struct item *key = key_find(call->db, call->argv[1]);
	int64_t unit = unit_of(call);

	if (key && key->due)
		reply_integer(call->output, (key->due - call->db->now + unit / 2) / unit);
	else
		reply_integer(call->output, key ? -1 : -2);
}

static void persist(struct call *call)
{
	struct item *key = key_find(call->db, call->argv[1]);
	bool expiring = key && key->due;

	if (expiring)
		key_set_expiry(call->db, key, 0);
	reply_integer(call->output, expiring);
}

const struct command key_commands[] = {
	{ "set", set, 3, ANY, 0 },	    { "get", get, 2, 2, 0 },
	{ "del", del, 2, ANY, 0 },	    { "expire", expire, 3, ANY, 0 },
	{ "pexpire", expire, 3, ANY, 0 },   { "ttl", ttl, 2, 2, 0 },
	{ "pttl", ttl, 2, 2, 0 },	    { "persist", persist, 2, 2, 0 },
	{ "setex", setex, 4, 4, 0 },	    { "psetex", setex, 4, 4, 0 },
	{ "setnx", setnx, 3, 3, 0 },	    { "exists", exists, 2, ANY, 0 },
	{ "unlink", del, 2, ANY, 0 },	    { "expireat", expire, 3, ANY, 0 },
	{ "pexpireat", expire, 3, ANY, 0 }, {},
};
