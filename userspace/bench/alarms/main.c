// SPDX-License-Identifier: MIT
/* usage: twheel-bench-alarms [rivals] [crowd]. docs/performance.md describes the method. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "alarms.h"

static int compare_times(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

int64_t sort_for_median(int64_t *times, size_t count)
{
	qsort(times, count, sizeof(*times), compare_times);
	return times[count / 2];
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc < 2)
		errx(2, "name what to run: 'rivals', 'crowd' or both");
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "rivals"))
			compare_rivals();
		else if (!strcmp(argv[i], "crowd"))
			run_crowd();
		else
			errx(2, "'%s' is neither 'rivals' nor 'crowd'", argv[i]);
	}
	return 0;
}
