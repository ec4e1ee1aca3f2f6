// SPDX-License-Identifier: MIT
package org.twheel.netty;

import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.Collection;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.LockSupport;

/**
 * A share of a table's entries, with a lock of its own so that threads seldom meet.
 *
 * <p>The lock decides each timeout's one outcome. It also covers every arm and cancel, and a closed
 * stripe makes neither, so the table can be freed once all its stripes are closed.
 *
 * <p>A slot is free again when no event for it can come: after a cancel that took its deadline away,
 * or else when the event arrives. So an event is never taken for a later timeout's.
 */
final class Stripe {
    static final int COUNT = 16;
    static final int ENTRIES = "32".equals(System.getProperty("sun.arch.data.model")) ? 1 << 22 : 1 << 26;
    /** Belongs to no timeout: it wakes the timer's thread. */
    static final int WAKE_ENTRY = 0;

    /** The stripes take the table's pages in turn, so that its used part stays low and dense. */
    private static final int PAGE = 256;
    private static final int SLOTS = ENTRIES / COUNT;
    private static final int NONE = -1;
    private static final byte PENDING = 0, CANCELLED = 1, EXPIRED = 2;
    private static final VarHandle LOCKED, STATE;

    static {
        try {
            LOCKED = MethodHandles.lookup().findVarHandle(Stripe.class, "locked", int.class);
            STATE = MethodHandles.lookup().findVarHandle(Entry.class, "state", byte.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private final TwheelTimer timer;
    private final long table;
    private final int index;

    private volatile int locked;
    private Entry[] timeouts = {};
    private int[] nextFree = {};
    private int firstFree = NONE;
    private int pending;
    private boolean closed;
    /** Keeps the next stripe's lock off this one's cache line. */
    private long pad0, pad1, pad2, pad3, pad4, pad5, pad6, pad7;

    Stripe(TwheelTimer timer, long table, int index) {
        this.timer = timer;
        this.table = table;
        this.index = index;
    }

    static int indexOf(int entry) {
        return entry / PAGE % COUNT;
    }

    private static int slotOf(int entry) {
        return entry / (PAGE * COUNT) * PAGE + entry % PAGE;
    }

    private int entryOf(int slot) {
        return (slot & -PAGE) * COUNT + index * PAGE + (slot & PAGE - 1);
    }

    /** Returns null if the stripe is full. */
    Timeout add(TimerTask task, long deadline) {
        lock();
        try {
            if (closed) {
                throw TwheelTimer.stopped();
            }
            if (firstFree == NONE && !grow()) {
                return null;
            }
            int slot = firstFree;
            Entry timeout = new Entry(task, slot);
            int result = Native.arm(table, entryOf(slot), deadline);
            if (result < 0) {
                // The slot stays free, so no event may come for it.
                Native.cancel(table, entryOf(slot));
                throw new RejectedExecutionException(Native.strerror(result));
            }
            firstFree = nextFree[slot];
            timeouts[slot] = timeout;
            pending++;
            return timeout;
        } finally {
            unlock();
        }
    }

    /** Takes an entry's event. Returns the timeout to run, or null if it has been cancelled. */
    Timeout expire(int entry) {
        int slot = slotOf(entry);
        lock();
        try {
            Entry timeout = timeouts[slot];
            if (timeout != null) {
                end(timeout, EXPIRED);
            }
            free(slot);
            return timeout;
        } finally {
            unlock();
        }
    }

    private boolean cancel(Entry timeout) {
        lock();
        try {
            if (timeout.state != PENDING) {
                return false;
            }
            if (Native.cancel(table, entryOf(timeout.slot)) == Native.PENDING) {
                free(timeout.slot);
            }
            end(timeout, CANCELLED);
            return true;
        } finally {
            unlock();
        }
    }

    /** Cancels what is pending, and refuses more. */
    void close(Collection<Timeout> cancelled) {
        lock();
        try {
            closed = true;
            for (Entry timeout : timeouts) {
                if (timeout != null) {
                    cancelled.add(timeout);
                    end(timeout, CANCELLED);
                }
            }
            timeouts = new Entry[0];
            nextFree = new int[0];
        } finally {
            unlock();
        }
    }

    int pending() {
        lock();
        try {
            return pending;
        } finally {
            unlock();
        }
    }

    private void end(Entry timeout, byte outcome) {
        timeouts[timeout.slot] = null;
        pending--;
        timer.release();
        STATE.setRelease(timeout, outcome);
    }

    private void free(int slot) {
        nextFree[slot] = firstFree;
        firstFree = slot;
    }

    private boolean grow() {
        int old = timeouts.length;
        if (old == SLOTS) {
            return false;
        }
        int size = Math.max(2 * old, PAGE);
        nextFree = Arrays.copyOf(nextFree, size);
        timeouts = Arrays.copyOf(timeouts, size);
        for (int slot = size - 1; slot >= old; slot--) {
            if (entryOf(slot) != WAKE_ENTRY) {
                free(slot);
            }
        }
        return true;
    }

    /** One atomic operation to lock and unlock, where a monitor or a ReentrantLock takes two. */
    private void lock() {
        if (!LOCKED.compareAndSet(this, 0, 1)) {
            awaitLock();
        }
    }

    private void awaitLock() {
        // An interrupted thread would not park.
        boolean interrupted = false;
        for (int tries = 0; locked != 0 || !LOCKED.compareAndSet(this, 0, 1); tries++) {
            if (tries < 100) {
                Thread.onSpinWait();
            } else {
                interrupted |= Thread.interrupted();
                LockSupport.parkNanos(this, 20_000);
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void unlock() {
        LOCKED.setRelease(this, 0);
    }

    private final class Entry implements Timeout {
        private final TimerTask task;
        private final int slot;
        private volatile byte state;

        Entry(TimerTask task, int slot) {
            this.task = task;
            this.slot = slot;
        }

        @Override
        public Timer timer() {
            return timer;
        }

        @Override
        public TimerTask task() {
            return task;
        }

        @Override
        public boolean isExpired() {
            return state == EXPIRED;
        }

        @Override
        public boolean isCancelled() {
            return state == CANCELLED;
        }

        @Override
        public boolean cancel() {
            return state == PENDING && Stripe.this.cancel(this);
        }

        @Override
        public String toString() {
            return "Timeout(" + (isExpired() ? "expired" : isCancelled() ? "cancelled" : "pending")
                    + ", task: " + task + ")";
        }
    }
}
