// SPDX-License-Identifier: MIT
package org.twheel.netty;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.locks.LockSupport;

/** Takes one atomic operation to lock and unlock, where a monitor or a ReentrantLock takes two. */
class SpinLock {
    private static final AtomicIntegerFieldUpdater<SpinLock> LOCKED =
            AtomicIntegerFieldUpdater.newUpdater(SpinLock.class, "locked");

    private volatile int locked;

    final void lock() {
        if (!LOCKED.compareAndSet(this, 0, 1)) {
            awaitLock();
        }
    }

    private void awaitLock() {
        // An interrupted thread would not park.
        boolean interrupted = false;
        for (int tries = 0; locked != 0 || !LOCKED.compareAndSet(this, 0, 1); tries++) {
            if (tries >= 200) {
                interrupted |= Thread.interrupted();
                LockSupport.parkNanos(this, 20_000);
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    final void unlock() {
        LOCKED.lazySet(this, 0);
    }
}
