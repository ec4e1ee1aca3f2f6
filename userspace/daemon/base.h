/* SPDX-License-Identifier: MIT */
/* Byte strings, memory and the log. */
#ifndef TWHEELD_BASE_H
#define TWHEELD_BASE_H

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define __printf(string, first) __attribute__((format(printf, string, first)))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* A byte string that does not own its memory. */
struct slice {
	const char *data;
	size_t size;
};

/* A growing array of bytes or of structures. One that is all zeros is empty. */
struct buffer {
	char *data;
	size_t size;
	size_t capacity;
};

static inline struct slice slice_of(const char *string)
{
	return (struct slice){ string, strlen(string) };
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
	return (struct slice){ buffer->data, buffer->size };
}

/* Returns how much of a client's text an error or the log should repeat, for "%.*s". */
static inline int excerpt_size(struct slice text)
{
	return MIN(text.size, 128);
}

int slice_compare(struct slice a, struct slice b);

/* Compares without regard to case. It is inline because most calls return at the first byte. */
static inline bool slice_is(struct slice slice, const char *word)
{
	for (size_t i = 0; i < slice.size; i++)
		if (!word[i] || tolower((uint8_t)slice.data[i]) != tolower((uint8_t)word[i]))
			return false;
	return !word[slice.size];
}

/* Accepts what Redis accepts: no plus sign, no leading zeros and no spaces. */
bool slice_to_integer(struct slice slice, int64_t *value);

/* Returns a string to be freed, or NULL if @slice holds a NUL. */
char *slice_to_string(struct slice slice);

/* Writes two hexadecimal digits for each byte, and then a NUL. */
void to_hex(char *text, const void *data, size_t size);

/* Running out of memory ends the process. That is safe, since every confirmed write is stored. */
_Noreturn void out_of_memory(void);
void *allocate(size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t size) __attribute__((returns_nonnull));

void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_release(struct buffer *buffer);

/* Empties @buffer, and frees its memory only if that is over 1 MiB. */
void buffer_clear(struct buffer *buffer);

/* Makes space for @extra more bytes, and returns where they go. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (buffer->capacity - buffer->size <= extra)
		buffer_grow(buffer, extra);
	return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
	if (!size)
		return;
	memcpy(buffer_reserve(buffer, size), data, size);
	buffer->size += size;
}

static inline int64_t add_saturating(int64_t a, int64_t not_negative)
{
	return a > INT64_MAX - not_negative ? INT64_MAX : a + not_negative;
}

/* Writes a line to stderr. Returns false, so that a caller can write "return report(...)". */
bool report(const char *format, ...) __printf(1, 2);

/* Use this for lines that clients can cause at will. It writes at most a hundred a second. */
#define report_often(...) ((void)(report_is_within_limit() && report(__VA_ARGS__)))
bool report_is_within_limit(void);

#endif
