// SPDX-License-Identifier: MIT
package org.twheel.netty;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/** A clock for tests, which moves only when it is told to. Any thread may use it. */
public final class ManualClock {
    private final List<TwheelTimer> timers = new CopyOnWriteArrayList<>();
    /** Held while the clock moves and its timers' tasks run. */
    private final Object advancing = new Object();
    private volatile long now = TimeUnit.SECONDS.toNanos(1);

    /** Makes a clock that stands still. */
    public ManualClock() {}

    /** Returns the time. As with {@link System#nanoTime}, only differences mean anything. */
    public long nanoTime() {
        return now;
    }

    /**
     * Moves the clock forward, and runs the tasks that come due on the way, on this thread. The clock
     * pauses for each, so a task that sets another timeout sees it run in the same call. If that
     * timeout has no delay, it runs at the next millisecond.
     *
     * @throws IllegalArgumentException if the time is negative, or would overflow the clock
     * @throws IllegalStateException if one of those tasks calls it
     */
    public void advance(long time, TimeUnit unit) {
        if (isAdvancingHere()) {
            throw new IllegalStateException("ManualClock.advance() cannot be called from TimerTask");
        }
        synchronized (advancing) {
            long left = unit.toNanos(time);
            if (left < 0 || left >= Native.NEVER - now) {
                throw new IllegalArgumentException("the clock cannot advance by " + time + " " + unit);
            }
            for (long step; (step = dueIn()) <= left; left -= step) {
                now += step;
                timers.forEach(TwheelTimer::runDue);
            }
            now += left;
        }
    }

    private long dueIn() {
        return timers.stream().mapToLong(timer -> timer.dueIn(TimeUnit.NANOSECONDS)).min().orElse(Native.NEVER);
    }

    boolean isAdvancingHere() {
        return Thread.holdsLock(advancing);
    }

    void add(TwheelTimer timer) {
        timers.add(timer);
    }

    /** On return, no other thread is running the timer's tasks. */
    void remove(TwheelTimer timer) {
        synchronized (advancing) {
            timers.remove(timer);
        }
    }
}
