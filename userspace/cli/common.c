// SPDX-License-Identifier: MIT

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../lib/scan.h"
#include "cli.h"
#include "times.h"

int must(int result, const char *action)
{
	if (result < 0)
		errx(EXIT_FAILURE, "cannot %s: %s", action, twheel_strerror(result));
	return result;
}

void *must_resize(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count ? count : 1, size);
	if (!array)
		errx(EXIT_FAILURE, "out of memory");
	return array;
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
}

uint64_t number_argument(const char *name, const char *text, uint64_t min, uint64_t max)
{
	uint64_t value = strtoull(text, NULL, 10);

	if (!*text || text[strspn(text, DIGITS)] || value < min || value > max)
		errx(EXIT_USAGE, "%s is a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		     name, min, max, text);
	return value;
}

int64_t duration_argument(const char *name, const char *text)
{
	const char *at = text;
	int64_t duration_ns;
	const char *cause = take_spaced_duration(&at, &duration_ns);

	if (!cause && *at)
		cause = DURATION_SYNTAX;
	if (!cause && (duration_ns < TWHEEL_MSEC || duration_ns > DAY_NS))
		cause = "it must be from 1ms to 1d";
	if (cause)
		errx(EXIT_USAGE, "bad %s '%s': %s", name, text, cause);
	return duration_ns;
}

void warn_if_in_process(const struct twheel *queue)
{
	int error = twheel_fallback_error(queue);

	if (twheel_get_backend(queue) != TWHEEL_BACKEND_KERNEL)
		warnx("using the in-process back end: %s",
		      error ? twheel_strerror(error) : "TWHEEL_BACKEND asks for it");
}

const char *backend_name(const struct twheel *queue)
{
	return twheel_get_backend(queue) == TWHEEL_BACKEND_KERNEL ? "kernel" : "process";
}

int read_text(int directory, const char *path, char *text, size_t size)
{
	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC), error;
	ssize_t length;

	text[0] = '\0';
	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	error = length < 0 ? -errno : 0;
	close(fd);
	if (length > 0)
		text[length - (text[length - 1] == '\n')] = '\0';
	return error;
}

const char *find_field(const char *text, const char *name)
{
	size_t length = strlen(name);

	for (; *text; text = strchrnul(text, '\n'), text += !!*text) {
		if (!strncmp(text, name, length) && text[length] == ':')
			return text + length + 1;
	}
	return NULL;
}

uint64_t number_field(const char *text, const char *name)
{
	const char *value = find_field(text, name);

	if (!value)
		errx(EXIT_FAILURE, "the module reports no '%s': is it as new as this command?",
		     name);
	return strtoull(value, NULL, 0);
}

void print_json_string(const char *text)
{
	putchar('"');
	for (const char *at = text; *at;) {
		unsigned int code;
		int length = decode_utf8(at, &code);

		if (!length)
			fputs("\\ufffd", stdout);
		else if (code < ' ')
			printf("\\u%04x", code);
		else if (*at == '"' || *at == '\\')
			printf("\\%c", *at);
		else
			fwrite_unlocked(at, 1, length, stdout);
		at += length ? length : 1;
	}
	putchar('"');
}
