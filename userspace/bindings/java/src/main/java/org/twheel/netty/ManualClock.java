// SPDX-License-Identifier: MIT
package org.twheel.netty;

import java.lang.ref.Reference;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/** A clock for tests, which moves only when it is told to. Any thread may use it. */
public final class ManualClock {
    final long address;

    private final List<TwheelTimer> timers = new CopyOnWriteArrayList<>();
    /** Held while the timers' tables are read and their tasks run. */
    private final Object advancing = new Object();

    /** Makes a clock that stands still. The collector frees it. */
    public ManualClock() {
        Native.load();
        long[] made = new long[1];
        Native.check(Native.newClock(made), "make a clock");
        address = made[0];
        Native.CLEANER.register(this, () -> Native.freeClock(made[0]));
    }

    /** Returns the time. As with {@link System#nanoTime}, only differences mean anything. */
    public long nanoTime() {
        try {
            return Native.now(address);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Moves the clock forward, and runs the tasks that come due on the way, on this thread. The clock
     * pauses for each, so a task that sets another timeout sees it run in the same call.
     *
     * @throws IllegalArgumentException if the time is negative, or would overflow the clock
     * @throws IllegalStateException if one of those tasks calls it
     */
    public void advance(long time, TimeUnit unit) {
        if (Thread.holdsLock(advancing)) {
            throw new IllegalStateException("ManualClock.advance() cannot be called from TimerTask");
        }
        synchronized (advancing) {
            long left = unit.toNanos(time);
            if (left < 0 || left >= Native.NEVER - nanoTime()) {
                throw new IllegalArgumentException("the clock cannot advance by " + time + " " + unit);
            }
            for (long step; (step = runDue()) <= left; left -= step) {
                move(step);
            }
            move(left);
        }
    }

    /** Returns how far the clock may move before a timer needs another look. */
    private long runDue() {
        timers.forEach(TwheelTimer::runDue);
        return timers.stream().mapToLong(timer -> timer.dueIn(TimeUnit.NANOSECONDS)).min().orElse(Native.NEVER);
    }

    private void move(long nanos) {
        try {
            Native.check(Native.advance(address, nanos), "advance the clock");
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    void add(TwheelTimer timer) {
        timers.add(timer);
    }

    /** On return, no other thread is reading the timer's table. */
    void remove(TwheelTimer timer) {
        synchronized (advancing) {
            timers.remove(timer);
        }
    }
}
