// SPDX-License-Identifier: MIT
/* The local wheel, against a model that scans every timeout. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

struct object {
	struct twheel_timeout timeout;
	int64_t deadline;
	uint64_t armed_as; /* 0 if idle */
};

struct model {
	struct twheel_local *wheel;
	struct object *objects;
	size_t size, count;
	uint64_t arms;
	int64_t now, popped_at, resolution;
};

static struct model new_model(size_t size, int64_t now, int64_t resolution)
{
	struct model model = { .objects = calloc(size, sizeof(struct object)),
			       .size = size,
			       .now = now,
			       .popped_at = now,
			       .resolution = resolution };

	CHECK(model.objects);
	CHECK_EQ(twheel_local_new(&model.wheel, now, resolution), 0);
	return model;
}

static void free_model(struct model *model)
{
	twheel_local_free(model->wheel);
	free(model->objects);
}

static void arm(struct model *model, size_t index, int64_t deadline)
{
	struct object *object = &model->objects[index];

	model->count += !object->armed_as;
	object->deadline = deadline;
	object->armed_as = ++model->arms;
	twheel_local_arm(model->wheel, &object->timeout, deadline);
}

static void cancel(struct model *model, size_t index)
{
	struct object *object = &model->objects[index];

	CHECK_EQ(twheel_local_armed(&object->timeout), !!object->armed_as);
	CHECK_EQ(twheel_local_cancel(model->wheel, &object->timeout), !!object->armed_as);
	model->count -= !!object->armed_as;
	/* As good as freeing it. */
	memset(object, 0, sizeof(*object));
}

static bool comes_before(const struct object *a, const struct object *b)
{
	return a->deadline != b->deadline ? a->deadline < b->deadline : a->armed_as < b->armed_as;
}

static struct object *earliest(const struct model *model, int64_t until)
{
	struct object *first = NULL;

	for (struct object *each = model->objects; each < model->objects + model->size; each++)
		if (each->armed_as && each->deadline <= until &&
		    (!first || comes_before(each, first)))
			first = each;
	return first;
}

static struct object *pop(struct model *model)
{
	struct object *expected = earliest(model, model->now);

	CHECK((void *)twheel_local_pop(model->wheel, model->now) == expected);
	model->popped_at = model->now;
	if (expected) {
		CHECK(!twheel_local_armed(&expected->timeout));
		CHECK_EQ(twheel_local_deadline(&expected->timeout), expected->deadline);
		expected->armed_as = 0;
		model->count--;
	}
	return expected;
}

static void check_next(struct model *model)
{
	struct object *first = earliest(model, TWHEEL_NEVER);
	int64_t next = twheel_local_next(model->wheel), step = model->resolution;

	CHECK_EQ(twheel_local_count(model->wheel), model->count);
	if (!first) {
		CHECK_EQ(next, TWHEEL_NEVER);
		return;
	}
	if (first->deadline <= model->popped_at)
		CHECK_LE(next, model->popped_at);
	CHECK_LE(next, first->deadline < 0 ? 0 : (first->deadline + step - 1) / step * step);
}

/* As likely to be near as far, and often the same twice. */
static int64_t random_distance(int bits)
{
	return test_random() % 8 ? test_random() & ((1ULL << test_random() % bits) - 1) : 1000;
}

static void random_step(struct model *model, int bits)
{
	size_t index = test_random() % model->size;
	int64_t distance = random_distance(bits);
	unsigned int choice = test_random() % 100;

	if (choice < 40) {
		arm(model, index, model->now + distance);
	} else if (choice < 45) {
		arm(model, index, model->now - distance);
	} else if (choice < 55) {
		cancel(model, index);
	} else if (choice < 60) {
		model->now += distance / 8;
	} else if (choice < 61) {
		model->now -= distance / 8;
	} else if (choice < 62) {
		int64_t until = distance % 2 ? TWHEEL_NEVER : model->now + distance;

		CHECK((void *)twheel_local_peek(model->wheel, until) == earliest(model, until));
	} else if (choice < 70) {
		twheel_local_prepare(model->wheel, model->now, test_random() % 8);
	} else if (choice < 75) {
		check_next(model);
	} else {
		pop(model);
	}
}

static void agree_with_the_model(size_t size, int rounds, int steps)
{
	static const int64_t resolutions[] = { 1, 7, 1000, MS, HOUR };

	for (int round = 0; round < rounds; round++) {
		int bits = 8 + round * 7 % 43;
		struct model model = new_model(size, random_distance(bits) - 500,
					       resolutions[round % ARRAY_SIZE(resolutions)]);

		for (size_t i = 0; i < size; i++)
			arm(&model, i, model.now + random_distance(bits));
		for (int step = 0; step < steps; step++)
			random_step(&model, bits);
		free_model(&model);
	}
}

TEST(local_agrees_with_a_model)
{
	agree_with_the_model(3, 40, 2000);
	agree_with_the_model(60, 40, 4000);
}

TEST(local_agrees_with_a_model_when_striped)
{
	agree_with_the_model(5000, 4, 5000);
}

/* Pops everything, with no pop doing more than @budget steps. Returns the most steps for one. */
static size_t pop_in_order(struct model *model, size_t budget)
{
	struct object *last = NULL, *object;
	size_t most = 0;

	for (; model->count; model->count--, last = object) {
		size_t steps = 1;

		while (!twheel_local_prepare(model->wheel, model->now, budget))
			steps++;
		most = steps > most ? steps : most;
		object = (struct object *)twheel_local_pop(model->wheel, model->now);
		CHECK(object && object->armed_as && (!last || comes_before(last, object)));
	}
	CHECK(!twheel_local_pop(model->wheel, model->now));
	return most;
}

TEST(local_sorts_a_crowded_tick_in_bounded_steps)
{
	const size_t size = 50000, budget = 100;
	struct model model = new_model(size, 0, MS);

	for (size_t i = 0; i < size; i++)
		arm(&model, i, HOUR - test_random() % 1000);
	for (size_t i = 0; i < size / 4; i++)
		cancel(&model, test_random() % size);
	model.now = HOUR;
	/* Each is moved once to the sorter, and at most once for each halving. */
	CHECK_GE(pop_in_order(&model, budget), size / 2 / budget);
	free_model(&model);
}

TEST(local_needs_no_sort_for_timeouts_armed_in_order)
{
	const size_t size = 50000, budget = 100;
	struct model model = new_model(size, 0, MS);

	for (size_t i = 0; i < size; i++)
		arm(&model, i, 10 * MS);
	model.now = 10 * MS;
	CHECK_LE(pop_in_order(&model, budget), size / budget + 1);
	free_model(&model);
}

TEST(local_wakes_a_loop_only_when_a_timeout_is_due)
{
	struct model model = new_model(200, 12345, MS);

	for (size_t i = 0; i < model.size; i++)
		arm(&model, i, model.now + 1 + random_distance(50));
	CHECK(!pop(&model));
	while (model.count) {
		model.now = twheel_local_next(model.wheel);
		CHECK_EQ(model.now % MS, 0);
		CHECK(pop(&model));
		while (pop(&model))
			;
	}
	free_model(&model);
}

TEST(local_never_asks_an_idle_loop_to_spin)
{
	struct model model = new_model(20000, 0, MS);

	for (size_t i = 0; i < model.size; i++)
		arm(&model, i, 30000 * MS + test_random() % (100 * MS));
	while (twheel_local_count(model.wheel)) {
		int64_t next = twheel_local_next(model.wheel);

		CHECK_GE(next, model.now + 1);
		model.now = next;
		while (twheel_local_pop(model.wheel, model.now))
			;
	}
	CHECK_EQ(model.now, 30100 * MS);
	free_model(&model);
}

TEST(local_next_is_not_late_after_a_step_back)
{
	struct model model = new_model(1, HOUR, MS);

	CHECK(!pop(&model));
	/* The clock has gone back by an hour since that pop. */
	arm(&model, 0, 5 * MS);
	CHECK_LE(twheel_local_next(model.wheel), 5 * MS);
	free_model(&model);
}

TEST(local_takes_any_deadline)
{
	static const int64_t deadlines[] = { INT64_MIN, -1, 0, 1, TWHEEL_NEVER - 1, TWHEEL_NEVER };
	static const int64_t resolutions[] = { 1, MS, HOUR };

	for (size_t r = 0; r < ARRAY_SIZE(resolutions); r++) {
		struct model model = new_model(ARRAY_SIZE(deadlines), INT64_MIN, resolutions[r]);

		for (size_t i = model.size; i--;)
			arm(&model, i, deadlines[i]);
		for (size_t i = 0; i < model.size; i++) {
			model.now = deadlines[i];
			CHECK(pop(&model) == &model.objects[i]);
			CHECK(!pop(&model));
		}
		free_model(&model);
	}
}

TEST(local_refuses_a_bad_resolution)
{
	struct twheel_local *wheel = (void *)1;

	CHECK_EQ(twheel_local_new(&wheel, 0, 0), -EINVAL);
	CHECK(!wheel);
	CHECK_EQ(twheel_local_new(&wheel, 0, -MS), -EINVAL);
	CHECK_EQ(twheel_local_new(&wheel, 0, HOUR + 1), -EINVAL);
	CHECK_LE(sizeof(struct twheel_timeout), 32);
	twheel_local_free(NULL);
}

TEST(local_works_in_both_after_fork)
{
	struct model model = new_model(2, 0, MS);
	int status;
	pid_t child;

	arm(&model, 0, MS);
	arm(&model, 1, 2 * MS);
	model.now = 2 * MS;
	child = fork();
	CHECK_GE(child, 0);
	cancel(&model, !child);
	CHECK(pop(&model) == &model.objects[!!child]);
	free_model(&model);
	if (!child)
		_exit(0);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}
