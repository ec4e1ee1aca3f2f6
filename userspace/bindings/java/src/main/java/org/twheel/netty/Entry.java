// SPDX-License-Identifier: MIT
package org.twheel.netty;

import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** One timeout. It is its own Runnable so that running it takes no memory, which may have run out. */
final class Entry implements Timeout, Runnable {
    static final int PENDING = 0, CANCELLED = 1, EXPIRED = 2;

    private static final int STARTED = 3;
    private static final AtomicIntegerFieldUpdater<Entry> STATE =
            AtomicIntegerFieldUpdater.newUpdater(Entry.class, "state");
    /** The first mention of a class calls its loader, which takes memory, so run() must not be the first. */
    private static final Class<?> TASK = TimerTask.class;

    final long deadline;
    /** Whether it was set with no delay. */
    final boolean immediate;
    final Stripe stripe;
    /** Guarded by the stripe's lock. */
    int slot;

    private final TimerTask task;
    private volatile int state;

    Entry(Stripe stripe, TimerTask task, long deadline, boolean immediate) {
        this.stripe = stripe;
        this.task = task;
        this.deadline = deadline;
        this.immediate = immediate;
    }

    boolean isPending() {
        return state == PENDING;
    }

    /** The caller holds the stripe's lock. */
    void end(int outcome) {
        STATE.lazySet(this, outcome);
    }

    /** Runs the task once, even if an executor was given it twice. */
    @Override
    public void run() {
        if (STATE.compareAndSet(this, EXPIRED, STARTED)) {
            try {
                task.run(this);
            } catch (Throwable thrown) {
                TwheelTimer.warn("An exception was thrown by TimerTask.", thrown);
            }
        }
    }

    @Override
    public Timer timer() {
        return stripe.timer;
    }

    @Override
    public TimerTask task() {
        return task;
    }

    @Override
    public boolean isExpired() {
        return state >= EXPIRED;
    }

    @Override
    public boolean isCancelled() {
        return state == CANCELLED;
    }

    @Override
    public boolean cancel() {
        return isPending() && stripe.cancel(this);
    }

    @Override
    public String toString() {
        return "Timeout(" + (isExpired() ? "expired" : isCancelled() ? "cancelled" : "pending")
                + ", task: " + task + ")";
    }
}
