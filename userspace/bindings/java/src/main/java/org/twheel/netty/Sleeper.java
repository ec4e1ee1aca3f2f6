// SPDX-License-Identifier: MIT
package org.twheel.netty;

/** Lets the timer's thread sleep on a twheel queue, until the earliest time that any thread has asked for. */
final class Sleeper {
    /** 0 unless it is open. */
    private long queue;
    /** The thread will look at the stripes by this time. While the thread is awake, it is in the past. */
    private volatile long wakeTime;

    /** Returns whether the queue is in the kernel. */
    synchronized boolean open() {
        long[] opened = new long[1];
        Native.check(Native.openQueue(opened), "open a queue");
        queue = opened[0];
        return Native.inKernel(queue);
    }

    /** The thread must not be running. */
    synchronized void close() {
        Native.closeQueue(queue);
        queue = 0;
    }

    long wakeTime() {
        return wakeTime;
    }

    /** The thread calls this before it looks for its next deadline, so that no new deadline is missed. */
    synchronized void reset() {
        wakeTime = Native.NEVER;
    }

    /** Returns 0, or a negative errno. */
    synchronized int wakeBy(long time) {
        if (time >= wakeTime || queue == 0) {
            return 0;
        }
        int result = Native.wakeAt(queue, time);
        if (result < 0) {
            return result;
        }
        wakeTime = time;
        return 0;
    }

    /** May return early. */
    void sleep() {
        int result = Native.sleep(queue);
        // Even a string constant takes memory when it is first used.
        if (result < 0) {
            Native.check(result, "wait for its queue");
        }
    }
}
