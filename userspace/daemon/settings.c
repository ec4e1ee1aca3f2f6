// SPDX-License-Identifier: MIT
#include "settings.h"

#include "bounds.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <twheel.h>
#include <uv.h>

static const char usage[] =
	"usage: twheeld --data DIR | --store URL [OPTION...]\n"
	"A durable delay queue, with cron, dead letters and expiring keys, for Redis clients.\n"
	"  --data DIR              where the store is kept; created if it is missing\n"
	"  --store URL             keep the store in PostgreSQL instead: postgresql://...\n"
	"  --store-name NAME       which of the stores there; default 'default'\n"
	"  --socket PATH           the Unix socket; default DIR/twheeld.sock\n"
	"  --port N                listen on TCP too\n"
	"  --metrics-port N        serve /metrics for Prometheus, over HTTP\n"
	"  --bind ADDRESS          default 127.0.0.1; any but loopback needs a password\n"
	"  --password-file FILE    clients must AUTH with the first line of FILE\n"
	"  --sync always|everysec  answer a write once it is on disk (default), or before\n"
	"  --backup FILE           copy the store in DIR, even while it is served, and exit\n"
	"  --accept                take a refused store in DIR as it is, and exit\n"
	"  --repair                set aside the bad rows of the store in DIR, and exit\n"
	"  --copy-to URL           copy the store in DIR into PostgreSQL, and exit\n"
	"  --help, --version\n";

/* Returns how much of a bad argument to quote. Text after a = or : may hold a password. */
static int quotable_size(const char *argument)
{
	return strcspn(argument, "=:");
}

static bool parse_port(const char *option, const char *text, int *result)
{
	int64_t port;

	if (!slice_to_integer(slice_of(text), &port) || port < 1 || port > 65535)
		return report("%s takes a number from 1 to 65535, not '%.*s'", option,
			      quotable_size(text), text);
	*result = port;
	return true;
}

static bool parse_sync(struct settings *settings, const char *text)
{
	settings->store.sync_each_commit = !strcmp(text, "always");
	return settings->store.sync_each_commit || !strcmp(text, "everysec") ||
	       report("--sync takes always or everysec, not '%.*s'", quotable_size(text), text);
}

bool settings_read_password(struct settings *settings)
{
	const char *path = settings->password_file;
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	char text[MAX_PASSWORD_SIZE + 8];
	struct slice line = { text, 0 };
	FILE *file = fopen(path, "re");
	size_t size;
	int error;

	if (!file)
		return report("cannot open the password file %s: %m", path);
	size = fread(text, 1, sizeof(text), file);
	error = ferror(file) ? errno : 0;
	fclose(file);
	if (error)
		return report("cannot read the password file %s: %s", path, strerror(error));
	if (size >= 3 && !memcmp(text, byte_order_mark, 3))
		line.data += 3;
	for (const char *at = line.data; at < text + size && *at != '\r' && *at != '\n'; at++)
		line.size++;
	if (!line.size)
		return report("the password file %s has nothing on its first line", path);
	if (isblank((uint8_t)line.data[0]) || isblank((uint8_t)line.data[line.size - 1]))
		return report("the password in %s starts or ends with a space", path);
	if (line.size > MAX_PASSWORD_SIZE)
		return report("the password in %s is over %zu bytes", path, MAX_PASSWORD_SIZE);
	if (memchr(line.data, 0, line.size))
		return report("the password in %s holds a NUL byte; is the file UTF-16?", path);
	free(settings->password);
	settings->password = slice_to_string(line);
	return true;
}

static bool is_loopback(const struct settings *settings)
{
	if (settings->address.any.sa_family == AF_INET)
		return ntohl(settings->address.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&settings->address.v6.sin6_addr);
}

static bool parse_address(struct settings *settings)
{
	if (!settings->port && !settings->metrics_port)
		return !settings->bind || report("--bind needs --port or --metrics-port");
	if (!settings->bind || !strcmp(settings->bind, "localhost"))
		settings->bind = "127.0.0.1";
	if (uv_ip4_addr(settings->bind, settings->port, &settings->address.v4) &&
	    uv_ip6_addr(settings->bind, settings->port, &settings->address.v6))
		return report("--bind takes an IPv4 or IPv6 address, not '%s'", settings->bind);
	return is_loopback(settings) || settings->password ||
	       report("%s is not a loopback address, so it needs --password-file", settings->bind);
}

/* The URL may hold a password, so it is erased from the arguments that ps shows. */
static bool take_url(struct settings *settings, char *argument)
{
	if (settings->store.url)
		return report("give one URL, with --store or --copy-to");
	settings->store.url = slice_to_string(slice_of(argument));
	memset(argument, '*', strlen(argument));
	return true;
}

static const char *const action_names[] = {
	[ACTION_COPY] = "copy-to",
	[ACTION_REPAIR] = "repair",
	[ACTION_ACCEPT] = "accept",
	[ACTION_BACK_UP] = "backup",
};

static bool set_action(struct settings *settings, enum action action)
{
	if (settings->action && settings->action != action)
		return report("--%s cannot be combined with --%s", action_names[action],
			      action_names[settings->action]);
	settings->action = action;
	return true;
}

static bool check_store(struct settings *settings)
{
	struct store_options *store = &settings->store;

	if (store->name && !store->url)
		return report("--store-name needs --store or --copy-to");
	if (!store->name)
		store->name = "default";
	if (settings->action > ACTION_COPY && store->url)
		return report("--%s is for a store in SQLite, so it takes no URL",
			      action_names[settings->action]);
	if (store->directory && strstr(store->directory, "://"))
		return report("--data takes a directory; a URL goes with --store");
	if (store->directory ? !*store->directory : !store->url || settings->action != ACTION_SERVE)
		return report("--data DIR is required");
	if (!store->directory && !settings->socket && !settings->port)
		return report("--store needs --socket or --port");
	return !store->url || store_check_remote_options(store);
}

static bool parse_option(struct settings *settings, int option)
{
	switch (option) {
	case 'd':
		settings->store.directory = optarg;
		return true;
	case 'S':
		return take_url(settings, optarg);
	case 'N':
		settings->store.name = optarg;
		return true;
	case 'C':
		return take_url(settings, optarg) && set_action(settings, ACTION_COPY);
	case 'R':
		return set_action(settings, ACTION_REPAIR);
	case 'A':
		return set_action(settings, ACTION_ACCEPT);
	case 'B':
		settings->backup = optarg;
		return (*optarg || report("--backup needs a path")) &&
		       set_action(settings, ACTION_BACK_UP);
	case 's':
		settings->socket = optarg;
		return *optarg || report("--socket needs a path");
	case 'p':
		return parse_port("--port", optarg, &settings->port);
	case 'm':
		return parse_port("--metrics-port", optarg, &settings->metrics_port);
	case 'b':
		settings->bind = optarg;
		return true;
	case 'w':
		settings->password_file = optarg;
		return settings_read_password(settings);
	case 'y':
		return parse_sync(settings, optarg);
	case 'h':
		fputs(usage, stdout);
		exit(0);
	case 'v':
		printf("twheeld %s\n", twheel_version());
		exit(0);
	default:
		return false;
	}
}

bool settings_parse(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "data", required_argument, NULL, 'd' },
		{ "store", required_argument, NULL, 'S' },
		{ "store-name", required_argument, NULL, 'N' },
		{ "copy-to", required_argument, NULL, 'C' },
		{ "repair", no_argument, NULL, 'R' },
		{ "accept", no_argument, NULL, 'A' },
		{ "backup", required_argument, NULL, 'B' },
		{ "socket", required_argument, NULL, 's' },
		{ "port", required_argument, NULL, 'p' },
		{ "metrics-port", required_argument, NULL, 'm' },
		{ "bind", required_argument, NULL, 'b' },
		{ "password-file", required_argument, NULL, 'w' },
		{ "sync", required_argument, NULL, 'y' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{},
	};
	int option;

	*settings = (struct settings){ .store.sync_each_commit = true };
	/* The colon silences getopt, whose errors could show a password after a mistyped option. */
	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		const char *last = argv[optind - 1];

		if (option == ':')
			return report("%s needs a value", last);
		if (option == '?' && !optopt)
			return report("unrecognized option '%.*s'", quotable_size(last), last);
		if (option == '?' && strchr("ARhv", optopt) && strchr(last, '='))
			return report("%.*s takes no value", quotable_size(last), last);
		if (option == '?')
			return report("unrecognized option '-%c'", optopt);
		if (!parse_option(settings, option))
			return false;
	}
	if (optind < argc && strstr(argv[optind], "://"))
		return report("unexpected argument: a URL goes with --store or --copy-to");
	if (optind < argc)
		return report("unexpected argument '%.*s'", quotable_size(argv[optind]),
			      argv[optind]);
	if (!check_store(settings))
		return false;
	if (!settings->socket && settings->store.directory &&
	    asprintf(&settings->socket, "%s/twheeld.sock", settings->store.directory) < 0)
		out_of_memory();
	return parse_address(settings);
}
