// SPDX-License-Identifier: MIT
#include <memory>
#include <twheel.h>

int main()
{
	twheel_sched *raw;
	bool ran = false;

	if (twheel_sched_new(&raw, TWHEEL_SCHED_LOOP, TWHEEL_BACKEND_BEST, nullptr))
		return 1;
	std::unique_ptr<twheel_sched, decltype(&twheel_sched_free)> sched(raw, twheel_sched_free);
	auto note = [](twheel_sched *, const twheel_task *task) {
		*static_cast<bool *>(task->arg) = true;
	};

	if (twheel_sched_after(sched.get(), TWHEEL_MSEC, note, &ran, nullptr))
		return 1;
	return twheel_sched_dispatch(sched.get(), 60 * TWHEEL_SEC) == 1 && ran ? 0 : 1;
}
