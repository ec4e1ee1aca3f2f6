// SPDX-License-Identifier: MIT
/* The commands for expiring keys. Their replies and errors are Redis's, word for word. */
#include "commands.h"

static bool parse_integer(struct call *call, struct slice text, int64_t *value)
{
	if (slice_to_integer(text, value))
		return true;
	reply_error(call->output, "ERR value is not an integer or out of range");
	return false;
}

/* Turns an amount of @unit ms after @base into an instant. */
static bool parse_expiry(struct call *call, struct slice text, int64_t min, int64_t unit,
			 int64_t base, int64_t *expires)
{
	int64_t amount;

	if (!parse_integer(call, text, &amount))
		return false;
	if (amount >= min && !__builtin_mul_overflow(amount, unit, expires) &&
	    !__builtin_add_overflow(*expires, base, expires))
		return true;
	reply_error(call->output, "ERR invalid expire time in '%s' command", call->command->name);
	return false;
}

static void reply_value(struct call *call, const struct item *key)
{
	if (key)
		reply_bulk(call->output,
			   call->db->rows->read_key_value(call->db->store, key->number));
	else
		reply_nil(call->output);
}

static const struct lifetime {
	const char *name;
	int64_t unit; /* 0 keeps the key's own */
	bool relative;
} lifetimes[] = {
	{ "ex", 1000, true }, { "px", 1, true },       { "exat", 1000, false },
	{ "pxat", 1, false }, { "keepttl", 0, false },
};

struct set_options {
	bool if_absent, if_present, get;
	const struct lifetime *lifetime;
	struct slice amount;
};

static const struct lifetime *find_lifetime(struct slice name)
{
	for (size_t i = 0; i < ARRAY_SIZE(lifetimes); i++)
		if (slice_is(name, lifetimes[i].name))
			return &lifetimes[i];
	return NULL;
}

static bool parse_set_options(const struct call *call, struct set_options *options)
{
	for (size_t i = 3; i < call->argc; i++) {
		const struct lifetime *lifetime = find_lifetime(call->argv[i]);

		if (lifetime) {
			if (options->lifetime && options->lifetime != lifetime)
				return false;
			if (lifetime->unit && ++i == call->argc)
				return false;
			options->lifetime = lifetime;
			options->amount = call->argv[i];
		} else if (slice_is(call->argv[i], "nx")) {
			options->if_absent = true;
		} else if (slice_is(call->argv[i], "xx")) {
			options->if_present = true;
		} else if (slice_is(call->argv[i], "get")) {
			options->get = true;
		} else {
			return false;
		}
	}
	return !(options->if_absent && options->if_present);
}

static void set(struct call *call)
{
	struct set_options options = {};
	const struct lifetime *lifetime;
	struct item *old = NULL;
	int64_t expires = 0;
	bool declined;

	if (!parse_set_options(call, &options)) {
		reply_error(call->output, "ERR syntax error");
		return;
	}
	lifetime = options.lifetime;
	if (lifetime && lifetime->unit &&
	    !parse_expiry(call, options.amount, 1, lifetime->unit,
			  lifetime->relative ? call->db->now : 0, &expires))
		return;
	if (call->argc > 3)
		old = key_find(call->db, call->argv[1]);
	if (old && lifetime && !lifetime->unit)
		expires = old->due;
	declined = old ? options.if_absent : options.if_present;
	if (options.get)
		reply_value(call, old);
	else if (declined)
		reply_nil(call->output);
	else
		reply_status(call->output, "OK");
	if (!declined)
		key_set(call->db, call->argv[1], call->argv[2], expires);
}

/* In milliseconds. PSETEX, PEXPIRE, PEXPIREAT and PTTL differ from their namesakes only in this. */
static int64_t unit_of(const struct call *call)
{
	return call->command->name[0] == 'p' ? 1 : 1000;
}

static void setex(struct call *call)
{
	int64_t expires;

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
			key_delete(call->db, key);
			count++;
		}
	}
	reply_integer(call->output, count);
}

enum condition {
	NX = 1 << 0,
	XX = 1 << 1,
	GT = 1 << 2,
	LT = 1 << 3
};

/* Returns a set of enum condition, or -1 after an error reply. */
static int parse_conditions(struct call *call)
{
	static const char *const names[] = { "nx", "xx", "gt", "lt" };
	int conditions = 0;

	for (size_t i = 3; i < call->argc; i++) {
		size_t bit = 0;

		while (bit < ARRAY_SIZE(names) && !slice_is(call->argv[i], names[bit]))
			bit++;
		if (bit == ARRAY_SIZE(names)) {
			reply_error(call->output, "ERR Unsupported option %.*s",
				    excerpt_size(call->argv[i]), call->argv[i].data);
			return -1;
		}
		conditions |= 1 << bit;
	}
	if ((conditions & NX && conditions != NX) || (conditions & GT && conditions & LT)) {
		reply_error(call->output, "ERR %s options at the same time are not compatible",
			    conditions & NX ? "NX and XX, GT or LT" : "GT and LT");
		return -1;
	}
	return conditions;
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
	int conditions = parse_conditions(call);
	int64_t expires;

	if (conditions < 0 ||
	    !parse_expiry(call, call->argv[2], INT64_MIN, unit_of(call), base, &expires))
		return;
	if (!key || conditions & ~conditions_met(key, expires)) {
		reply_integer(call->output, 0);
		return;
	}
	/* To Redis this is a deletion, and so has no notice. */
	if (expires <= call->db->now)
		key_delete(call->db, key);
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
