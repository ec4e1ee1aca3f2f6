// SPDX-License-Identifier: MIT
package org.twheel.netty;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Owns the native memory of a local wheel. A timer on a manual clock may be collected without stop(),
 * and then its wheel is freed when another is made. A Cleaner would need Java 9, and a thread.
 */
final class Wheel extends PhantomReference<Stripe> {
    private static final ReferenceQueue<Stripe> ABANDONED = new ReferenceQueue<>();
    private static final Set<Wheel> OPEN = ConcurrentHashMap.newKeySet();

    final long address;

    Wheel(Stripe owner) {
        super(owner, ABANDONED);
        for (Reference<?> abandoned; (abandoned = ABANDONED.poll()) != null; ) {
            ((Wheel) abandoned).free();
        }
        OPEN.add(this);
        address = Native.newWheel(owner.timer.now(), owner.timer.resolution);
        if (address == 0) {
            free();
            throw noMemory();
        }
    }

    private static OutOfMemoryError noMemory() {
        return new OutOfMemoryError("twheel cannot allocate native memory for its timeouts");
    }

    void reserve(int slots) {
        if (!Native.reserve(address, slots)) {
            throw noMemory();
        }
    }

    void free() {
        if (OPEN.remove(this)) {
            Native.freeWheel(address);
        }
    }
}
