// SPDX-License-Identifier: MIT
package org.twheel.netty;

import io.netty.util.Timeout;
import java.util.Arrays;
import java.util.Collection;

/**
 * A share of a timer's timeouts, with a wheel and a lock of its own so that threads seldom meet. The
 * lock decides whether a timeout expires or is cancelled. Each timeout has a slot, which is its index
 * both here and in the wheel.
 */
final class Stripe extends SpinLock {
    private static final int MIN_SLOTS = 64;
    /** Up to this many slots are kept after a peak. */
    private static final int KEPT_SLOTS = 4096;
    private static final Entry[] NO_ENTRIES = {};
    private static final int[] NO_SLOTS = {};

    final TwheelTimer timer;

    /** Null until the first timeout. */
    private Wheel wheel;
    private Entry[] entries = NO_ENTRIES;
    /** A stack of the free slots, which starts at the index {@code pending}. */
    private int[] free = NO_SLOTS;
    private int pending;
    /** The slot that was freed last, while it is still armed. If add() comes next, that saves a native call. */
    private int ended = Native.NO_SLOT;
    private boolean closed;
    /** Keeps the next stripe's lock off this one's cache line. */
    private long pad0, pad1, pad2, pad3, pad4, pad5, pad6, pad7;

    Stripe(TwheelTimer timer) {
        this.timer = timer;
    }

    void add(Entry timeout) {
        lock();
        try {
            if (closed) {
                throw TwheelTimer.stopped();
            }
            if (pending == entries.length) {
                grow();
            }
            timeout.slot = free[pending++];
            entries[timeout.slot] = timeout;
            Native.arm(wheel.address, timeout.slot, timeout.deadline);
            ended = Native.NO_SLOT;
        } finally {
            unlock();
        }
    }

    /** Returns false if the timeout has ended already. */
    boolean cancel(Entry timeout) {
        lock();
        try {
            return end(timeout, Entry.CANCELLED);
        } finally {
            unlock();
        }
    }

    /** Returns the first timeout if it is due, or else null. It stays pending. */
    Entry firstDue(long now) {
        lock();
        try {
            return wheel == null ? null : first(now);
        } finally {
            unlock();
        }
    }

    /** Marks the timeout as expired unless it has ended already, and returns what firstDue() then would. */
    Entry expire(Entry timeout, long now) {
        lock();
        try {
            end(timeout, Entry.EXPIRED);
            return first(now);
        } finally {
            unlock();
        }
    }

    /** Returns when firstDue() should next be called. */
    long next(long now) {
        lock();
        try {
            if (wheel == null) {
                return Native.NEVER;
            }
            disarmEnded();
            return Native.next(wheel.address, now);
        } finally {
            unlock();
        }
    }

    long firstDeadline() {
        lock();
        try {
            return pending == 0 ? Native.NEVER : first(Native.NEVER).deadline;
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

    /** Cancels what is pending, and refuses more. */
    void close(Collection<Timeout> cancelled) {
        lock();
        try {
            closed = true;
            for (Entry timeout : entries) {
                if (timeout != null) {
                    cancelled.add(timeout);
                    timeout.end(Entry.CANCELLED);
                }
            }
            if (wheel != null) {
                wheel.free();
            }
            wheel = null;
            entries = NO_ENTRIES;
            free = NO_SLOTS;
            pending = 0;
        } finally {
            unlock();
        }
    }

    private boolean end(Entry timeout, int outcome) {
        if (!timeout.isPending()) {
            return false;
        }
        disarmEnded();
        ended = timeout.slot;
        entries[ended] = null;
        free[--pending] = ended;
        timer.release();
        timeout.end(outcome);
        if (pending < entries.length / 16 && entries.length > KEPT_SLOTS) {
            shrink();
        }
        return true;
    }

    private void disarmEnded() {
        if (ended != Native.NO_SLOT) {
            Native.cancel(wheel.address, ended);
            ended = Native.NO_SLOT;
        }
    }

    private Entry first(long until) {
        int slot = Native.peek(wheel.address, ended, until);
        ended = Native.NO_SLOT;
        return slot == Native.NO_SLOT ? null : entries[slot];
    }

    private static int[] numbers(int count) {
        int[] numbers = new int[count];
        for (int i = 0; i < count; i++) {
            numbers[i] = i;
        }
        return numbers;
    }

    private void grow() {
        int size = Math.max(2 * entries.length, MIN_SLOTS);
        if (size < entries.length) {
            throw new OutOfMemoryError("twheel cannot hold more than " + entries.length + " timeouts of one thread");
        }
        if (wheel == null) {
            wheel = new Wheel(this);
        }
        wheel.reserve(size);
        int[] moreFree = numbers(size);
        entries = Arrays.copyOf(entries, size);
        free = moreFree;
    }

    /** Moves the timeouts to a smaller wheel in their order, which that wheel then keeps. */
    private void shrink() {
        int size = entries.length / 8;
        Wheel smaller = null;
        Entry[] moved;
        int[] fewerFree;
        try {
            moved = new Entry[size];
            fewerFree = numbers(size);
            smaller = new Wheel(this);
            smaller.reserve(size);
        } catch (OutOfMemoryError e) {
            if (smaller != null) {
                smaller.free();
            }
            return;
        }
        disarmEnded();
        for (int slot = 0; slot < pending; slot++) {
            moved[slot] = entries[Native.pop(wheel.address, Native.NEVER)];
            moved[slot].slot = slot;
            Native.arm(smaller.address, slot, moved[slot].deadline);
        }
        Wheel larger = wheel;
        wheel = smaller;
        entries = moved;
        free = fewerFree;
        larger.free();
    }
}
