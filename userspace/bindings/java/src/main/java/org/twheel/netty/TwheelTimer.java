// SPDX-License-Identifier: MIT
package org.twheel.netty;

import static java.util.Objects.requireNonNull;

import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import io.netty.util.internal.logging.InternalLogger;
import io.netty.util.internal.logging.InternalLoggerFactory;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A replacement for {@link io.netty.util.HashedWheelTimer}, with the same constructors, on a twheel
 * table. Its thread wakes only when a task is due.
 *
 * <p>{@code tickDuration} is an upper bound on how far a deadline is rounded up. {@code ticksPerWheel}
 * and {@code leakDetection} have no effect. A constructor throws {@link UnsatisfiedLinkError} if the
 * native part is missing, and {@link IllegalStateException} if no table can be opened.
 */
public class TwheelTimer implements Timer {
    private static final InternalLogger LOGGER = InternalLoggerFactory.getInstance(TwheelTimer.class);
    private static final long MIN_RESOLUTION = 10_000, MAX_RESOLUTION = TimeUnit.HOURS.toNanos(1);

    private enum State { NEW, STARTED, STOPPED }

    /** Used under a stripe's lock, under the lifecycle lock, or by a reader that stop() waits for. */
    private final long table;
    private final Cleaner.Cleanable closeTable;
    private final boolean inKernel;
    private final Stripe[] stripes = new Stripe[Stripe.COUNT];
    private final Executor taskExecutor;
    private final long maxPendingTimeouts;
    /** Counted only if there is a cap, as every thread would write to it. */
    private final AtomicLong admitted = new AtomicLong();

    /** Tasks are run by one of these, and the other is null. */
    private final Thread worker;
    private final ManualClock clock;
    private final int[] due = new int[Native.BATCH];
    private volatile Thread reader;

    private final Object lifecycle = new Object();
    private volatile State state = State.NEW;

    public TwheelTimer() {
        this(Executors.defaultThreadFactory());
    }

    public TwheelTimer(long tickDuration, TimeUnit unit) {
        this(Executors.defaultThreadFactory(), tickDuration, unit);
    }

    public TwheelTimer(long tickDuration, TimeUnit unit, int ticksPerWheel) {
        this(Executors.defaultThreadFactory(), tickDuration, unit, ticksPerWheel);
    }

    public TwheelTimer(ThreadFactory threadFactory) {
        this(threadFactory, 100, TimeUnit.MILLISECONDS);
    }

    public TwheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit) {
        this(threadFactory, tickDuration, unit, 512);
    }

    public TwheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit, int ticksPerWheel) {
        this(threadFactory, tickDuration, unit, ticksPerWheel, true);
    }

    public TwheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit, int ticksPerWheel,
            boolean leakDetection) {
        this(threadFactory, tickDuration, unit, ticksPerWheel, leakDetection, -1);
    }

    public TwheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit, int ticksPerWheel,
            boolean leakDetection, long maxPendingTimeouts) {
        this(threadFactory, tickDuration, unit, ticksPerWheel, leakDetection, maxPendingTimeouts, Runnable::run);
    }

    public TwheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit, int ticksPerWheel,
            boolean leakDetection, long maxPendingTimeouts, Executor taskExecutor) {
        this(requireNonNull(threadFactory, "threadFactory"), null, resolution(tickDuration, unit, ticksPerWheel),
                maxPendingTimeouts, requireNonNull(taskExecutor, "taskExecutor"));
    }

    /** Makes a timer for tests. It has no thread: {@link ManualClock#advance} runs its tasks. */
    public TwheelTimer(ManualClock clock) {
        this(null, requireNonNull(clock, "clock"), TimeUnit.MILLISECONDS.toNanos(1), -1, Runnable::run);
    }

    @SuppressWarnings("this-escape")
    private TwheelTimer(ThreadFactory threadFactory, ManualClock clock, long resolution, long maxPendingTimeouts,
            Executor taskExecutor) {
        this.clock = clock;
        this.maxPendingTimeouts = maxPendingTimeouts;
        this.taskExecutor = taskExecutor;
        worker = clock != null ? null : requireNonNull(threadFactory.newThread(this::work), "threadFactory's thread");

        Native.load();
        long[] opened = new long[1];
        Native.check(Native.open(opened, clock == null ? 0 : clock.address, Stripe.ENTRIES, resolution),
                "open a table");
        table = opened[0];
        closeTable = Native.CLEANER.register(this, () -> Native.close(opened[0]));
        inKernel = Native.inKernel(table);
        // Takes the entry's memory now, so that stop() cannot fail for the lack of it.
        int result = Native.arm(table, Stripe.WAKE_ENTRY, Native.NEVER);
        if (result < 0) {
            closeTable.clean();
            Native.check(result, "open a table");
        }
        Arrays.setAll(stripes, index -> new Stripe(this, table, index));
        if (clock != null) {
            clock.add(this);
        }
    }

    /** Empty ticks cost nothing here, and a quarter stays within the bound when the module rounds it up. */
    private static long resolution(long tickDuration, TimeUnit unit, int ticksPerWheel) {
        requireNonNull(unit, "unit");
        if (tickDuration <= 0) {
            throw new IllegalArgumentException("tickDuration: " + tickDuration + " (expected: > 0)");
        }
        if (ticksPerWheel <= 0) {
            throw new IllegalArgumentException("ticksPerWheel: " + ticksPerWheel + " (expected: > 0)");
        }
        return Math.max(MIN_RESOLUTION, Math.min(unit.toNanos(tickDuration) / 4, MAX_RESOLUTION));
    }

    static IllegalStateException stopped() {
        return new IllegalStateException("cannot be started once stopped");
    }

    /**
     * Starts the timer's thread, as the first {@link #newTimeout} would.
     *
     * @throws IllegalStateException if the timer has been stopped
     */
    public void start() {
        if (state == State.STARTED) {
            return;
        }
        synchronized (lifecycle) {
            if (state == State.STOPPED) {
                throw stopped();
            }
            if (state == State.NEW && worker != null) {
                worker.start();
            }
            state = State.STARTED;
        }
    }

    @Override
    public Timeout newTimeout(TimerTask task, long delay, TimeUnit unit) {
        requireNonNull(task, "task");
        requireNonNull(unit, "unit");
        start();
        // On Linux, nanoTime() is CLOCK_MONOTONIC.
        long now = clock == null ? System.nanoTime() : clock.nanoTime();
        long deadline = now + Math.min(unit.toNanos(delay), Native.NEVER - now);
        admit();
        try {
            return add(task, deadline);
        } catch (RuntimeException | Error e) {
            release();
            throw e;
        }
    }

    @SuppressWarnings("deprecation") // threadId() came with Java 19
    private Timeout add(TimerTask task, long deadline) {
        int own = (int) Thread.currentThread().getId();
        for (int i = 0; i < Stripe.COUNT; i++) {
            Timeout timeout = stripes[own + i & Stripe.COUNT - 1].add(task, deadline);
            if (timeout != null) {
                return timeout;
            }
        }
        throw new RejectedExecutionException("all " + Stripe.ENTRIES + " entries of the timer's table are in use");
    }

    private void admit() {
        if (maxPendingTimeouts > 0
                && admitted.getAndUpdate(count -> Math.min(count + 1, maxPendingTimeouts)) == maxPendingTimeouts) {
            throw new RejectedExecutionException("maxPendingTimeouts (" + maxPendingTimeouts + ") are pending");
        }
    }

    void release() {
        if (maxPendingTimeouts > 0) {
            admitted.decrementAndGet();
        }
    }

    /** Returns how many timeouts have neither expired nor been cancelled. */
    public long pendingTimeouts() {
        long count = 0;
        for (Stripe stripe : stripes) {
            count += stripe.pending();
        }
        return count;
    }

    /**
     * Returns the time until the next task is due, rounded down, or {@link Long#MAX_VALUE} if none will be.
     * It is never too long, but may be too short after a cancel.
     */
    public long dueIn(TimeUnit unit) {
        synchronized (lifecycle) {
            long nanos = state == State.STOPPED ? Native.NEVER : Native.check(Native.dueIn(table), "read its table");
            Reference.reachabilityFence(this);
            return nanos == Native.NEVER ? Long.MAX_VALUE : unit.convert(nanos, TimeUnit.NANOSECONDS);
        }
    }

    /** Returns whether the kernel module keeps the timeouts, and not this process. */
    public boolean inKernel() {
        return inKernel;
    }

    @Override
    public Set<Timeout> stop() {
        if (Thread.currentThread() == reader) {
            throw new IllegalStateException("TwheelTimer.stop() cannot be called from TimerTask");
        }
        synchronized (lifecycle) {
            if (state == State.STOPPED) {
                return Collections.emptySet();
            }
            state = State.STOPPED;
        }
        if (clock != null) {
            clock.remove(this);
        } else {
            stopWorker();
        }
        Set<Timeout> cancelled = new HashSet<>();
        for (Stripe stripe : stripes) {
            stripe.close(cancelled);
        }
        closeTable.clean();
        return Collections.unmodifiableSet(cancelled);
    }

    private void stopWorker() {
        boolean interrupted = false;
        Native.arm(table, Stripe.WAKE_ENTRY, 0);
        while (worker.isAlive()) {
            worker.interrupt();
            try {
                worker.join(100);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void work() {
        reader = Thread.currentThread();
        while (state != State.STOPPED) {
            runBatch(Native.NEVER);
            // A task's own interrupt is not for the tasks of later batches.
            Thread.interrupted();
        }
    }

    void runDue() {
        reader = Thread.currentThread();
        try {
            for (boolean more = true; more && state != State.STOPPED; ) {
                more = runBatch(0);
            }
        } finally {
            reader = null;
        }
    }

    private boolean runBatch(long timeoutNanos) {
        int count = Native.read(table, due, timeoutNanos);
        if (count != -Native.EINTR) {
            Native.check(count, "read its table");
        }
        // One at a time, so that a task can still cancel another of its batch. Once stopped, the rest,
        // and the wake entry, are left to stop().
        for (int i = 0; i < count && state != State.STOPPED; i++) {
            Timeout timeout = stripes[Stripe.indexOf(due[i])].expire(due[i]);
            if (timeout != null) {
                submit(timeout);
            }
        }
        return count != 0;
    }

    private void submit(Timeout timeout) {
        try {
            taskExecutor.execute(() -> run(timeout));
        } catch (Throwable thrown) {
            LOGGER.warn("The taskExecutor refused a TimerTask.", thrown);
        }
    }

    private static void run(Timeout timeout) {
        try {
            timeout.task().run(timeout);
        } catch (Throwable thrown) {
            LOGGER.warn("An exception was thrown by TimerTask.", thrown);
        }
    }
}
