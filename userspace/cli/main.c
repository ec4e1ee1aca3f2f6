// SPDX-License-Identifier: MIT
/* The twheel command: finds the subcommand and its arguments. See twheel(1). */

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "words.h"

struct command {
	const char *name;
	const char *operand;
	const char *options; /* as the usage line shows them; every command also takes --json */
	const char *summary;
	const char *details;
	int (*run)(const struct arguments *arguments);
};

static const struct command commands[] = {
	{ "delay", NULL, "", "print each line of the input when it comes due",
	  "Input lines:\n"
	  "  KEY DELAY [TEXT]  print KEY TEXT after 250ms, 1.5s, 30 min, 1h30m, PT30M...\n"
	  "  KEY @TIME [TEXT]  print it at an ISO 8601 time, such as @2027-01-31T09:00:00Z\n"
	  "  KEY cancel        forget it\n"
	  "  # COMMENT         nothing\n"
	  "A repeated key replaces the earlier one. A bad line is reported and skipped,\n"
	  "and makes the exit status 1.\n",
	  run_delay },
	{ "cron", "EXPRESSION", " [--tz ZONE] [--from TIME] [--count N]",
	  "print the next firings of a cron expression, in UTC",
	  "  EXPRESSION   classic cron's, Spring's or Quartz's, in quotes\n"
	  "  --tz ZONE    its zone, such as Europe/Berlin or +08:00 (default UTC)\n"
	  "  --from TIME  firings after this ISO 8601 time (default now)\n"
	  "  --count N    at most this many (default 5)\n",
	  run_cron },
	{ "status", NULL, "", "say whether the module can be used, its limits, and what to do",
	  "The exit status is 0 if you can use the module, and 1 if not.\n", run_status },
	{ "top", NULL, " [--interval DURATION] [--count N]", "show each CPU's timer activity",
	  "  --interval DURATION  the length of a sample (default 1s)\n"
	  "  --count N            how many; 0 is no end (default 0 on a terminal, else 1)\n"
	  "It reads debugfs, which needs root.\n",
	  run_top },
	{ "list", "PID", " [--count N]", "show a process's queues and timers",
	  "  --count N  only the N earliest timers of each queue (default all)\n"
	  "Seeing the timers takes the right to trace the process, which is not stopped.\n",
	  run_list },
	{ "latency", NULL, " [--count N] [--duration DURATION]",
	  "measure how late timers are on this machine",
	  "  --count N            how many timers (default 10000)\n"
	  "  --duration DURATION  the time that they are spread over (default 2s)\n",
	  run_latency },
};

/* The options that take a value come first, in the same order as values[] in run(). */
static const struct option options[] = {
	{ "count", required_argument, NULL, 'v' },
	{ "duration", required_argument, NULL, 'v' },
	{ "from", required_argument, NULL, 'v' },
	{ "interval", required_argument, NULL, 'v' },
	{ "tz", required_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	{ "json", no_argument, NULL, 'j' },
	{ "version", no_argument, NULL, 'V' },
	{ NULL, 0, NULL, 0 },
};

static void print_overview(FILE *file)
{
	fputs("usage: twheel COMMAND [OPTION...]\n\n", file);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(file, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fputs("\n  --json      print JSON\n"
	      "  -h, --help  describe a command: twheel COMMAND --help\n"
	      "  --version   print the version\n",
	      file);
}

static void print_help(const struct command *command)
{
	printf("usage: twheel %s%s%s%s [--json]\n%s\n\n%s", command->name,
	       command->operand ? " " : "", command->operand ? command->operand : "",
	       command->options, command->summary, command->details);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	}
	errx(EXIT_USAGE, "unknown command '%s'; see twheel --help", name);
}

/* Pasted text often has spaces around it, and so does a PID that ps has printed. */
static const char *trim(char *argument)
{
	const char *start = skip_spaces(argument);

	argument[last_word_end(start) - argument] = '\0';
	return start;
}

static int run_command(const struct command *command, struct arguments *arguments, char **operands)
{
	if (command->operand && !operands[0])
		errx(EXIT_USAGE, "%s needs its %s; see twheel %s --help", command->name,
		     command->operand, command->name);
	if (command->operand && operands[1])
		errx(EXIT_USAGE, "%s takes one %s; quote it if it has spaces", command->name,
		     command->operand);
	if (!command->operand && operands[0])
		errx(EXIT_USAGE, "unexpected argument '%s'; see twheel %s --help", operands[0],
		     command->name);
	arguments->operand = operands[0] ? trim(operands[0]) : NULL;
	return command->run(arguments);
}

static int run(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	const char **values[] = { &arguments.count, &arguments.duration, &arguments.from,
				  &arguments.interval, &arguments.tz };
	const struct command *command;
	bool help = false;
	int option, index;

	/* The colon silences getopt_long(), whose messages differ between C libraries. */
	while ((option = getopt_long(argc, argv, ":h", options, &index)) != -1) {
		switch (option) {
		case 'v':
			*values[index] = trim(optarg);
			break;
		case 'h':
			help = true;
			break;
		case 'j':
			arguments.json = true;
			break;
		case 'V':
			printf("twheel %s\n", twheel_version());
			return EXIT_SUCCESS;
		case ':':
			errx(EXIT_USAGE, "%s needs a value; see twheel --help", argv[optind - 1]);
		default:
			/* optopt is also set for a flag that got a value, as in --json=1. */
			if (optopt && !(strchr("hjV", optopt) && strchr(argv[optind - 1], '=')))
				errx(EXIT_USAGE, "bad option '-%c'; see twheel --help", optopt);
			errx(EXIT_USAGE, "bad option '%s'; see twheel --help", argv[optind - 1]);
		}
	}

	if (optind >= argc) {
		print_overview(help ? stdout : stderr);
		return help ? EXIT_SUCCESS : EXIT_USAGE;
	}
	command = find_command(argv[optind]);
	if (help) {
		print_help(command);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		if (*values[i] && !strstr(command->options, options[i].name))
			errx(EXIT_USAGE, "%s takes no --%s; see twheel %s --help", command->name,
			     options[i].name, command->name);
	}
	return run_command(command, &arguments, argv + optind + 1);
}

int main(int argc, char **argv)
{
	int status;

	/* With one write() for each message, the messages of a pipeline do not interleave. */
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	status = run(argc, argv);
	flush_output();
	return status;
}
