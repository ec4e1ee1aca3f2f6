/* SPDX-License-Identifier: MIT */
/*
 * A test program is a set of TEST()s linked with harness.c. Each test runs in a process group
 * of its own and prints one line: "ok - NAME", "not ok - NAME" or "ok - NAME # SKIP why".
 *
 * usage: PROGRAM [--list] [PATTERN...] [-PATTERN...]	(globs to include, and to leave out)
 */
#ifndef TWHEEL_HARNESS_H
#define TWHEEL_HARNESS_H

#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

struct test {
	const char *name;
	void (*run)(void);
	unsigned int timeout_s; /* 0: none, for a test that waits long under --icount */
	struct test *next;
};

void test_register(struct test *test);
_Noreturn void test_fail(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
_Noreturn void test_skip(const char *why);

/* Repeatable; $TWHEEL_SEED changes the sequence. The state is per thread. */
uint64_t test_random(void);
void test_seed(uint64_t stream);

#define TEST_TIMEOUT(name, seconds)                                         \
	static void name(void);                                             \
	__attribute__((constructor)) static void register_##name(void)      \
	{                                                                   \
		static struct test test = { #name, name, (seconds), NULL }; \
		test_register(&test);                                       \
	}                                                                   \
	static void name(void)

#define TEST(name) TEST_TIMEOUT(name, 300)

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)

#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))

#define CHECK_THAT(left, op, right)                                                         \
	do {                                                                                \
		long long left_ = (long long)(left), right_ = (long long)(right);           \
		if (!(left_ op right_))                                                     \
			FAIL("%s %s %s: %lld and %lld", #left, #op, #right, left_, right_); \
	} while (0)

#define CHECK_EQ(left, right) CHECK_THAT(left, ==, right)
#define CHECK_LE(left, right) CHECK_THAT(left, <=, right)
#define CHECK_GE(left, right) CHECK_THAT(left, >=, right)

#endif
