// SPDX-License-Identifier: MIT

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

	if (!*text || text[strspn(text, "0123456789")] || value < min || value > max)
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

/* Returns the length of the UTF-8 character at @text, or 0 if the bytes are not valid UTF-8. */
static int character_length(const unsigned char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	int length = __builtin_clz(~((uint32_t)text[0] << 24));
	uint32_t code = text[0] & 0xff >> length;

	if (length < 2 || length > 4)
		return !length;
	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

void print_json_string(const char *text)
{
	putchar('"');
	for (const unsigned char *at = (const unsigned char *)text; *at;) {
		int length = character_length(at);

		if (!length)
			fputs("\\ufffd", stdout);
		else if (*at < ' ')
			printf("\\u%04x", *at);
		else if (*at == '"' || *at == '\\')
			printf("\\%c", *at);
		else
			fwrite_unlocked(at, 1, length, stdout);
		at += length ? length : 1;
	}
	putchar('"');
}
