// SPDX-License-Identifier: MIT
package org.twheel.netty;

import static java.util.Objects.requireNonNull;

import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import io.netty.util.internal.logging.InternalLogger;
import io.netty.util.internal.logging.InternalLoggerFactory;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * A replacement for {@link io.netty.util.HashedWheelTimer}, with the same constructors. Its thread
 * sleeps while there is nothing to do. Tasks run in the order of their deadlines, so those with one
 * delay run in the order in which they were submitted.
 *
 * <p>{@code tickDuration} is an upper bound on how far a deadline is rounded up. {@code ticksPerWheel}
 * and {@code leakDetection} have no effect. A constructor throws {@link UnsatisfiedLinkError} if the
 * native part is missing, and {@link IllegalStateException} if no twheel queue can be opened.
 */
public class TwheelTimer implements Timer {
    private static final InternalLogger LOGGER = InternalLoggerFactory.getInstance(TwheelTimer.class);
    private static final long MIN_RESOLUTION = 10_000, MAX_RESOLUTION = TimeUnit.HOURS.toNanos(1);
    private static final int STEPS_PER_TICK = 4;
    private static final int STRIPES = 16;
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long WARNING_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

    // The first use of a class calls its loader, which takes memory. These must work when there is none.
    private static final Class<?> NO_MEMORY = OutOfMemoryError.class;

    static {
        LockSupport.unpark(null);
    }

    private enum State { NEW, STARTED, STOPPED }

    private final Stripe[] stripes;
    /** Deadlines are rounded up to a multiple of this. */
    final long resolution;
    private final Executor taskExecutor;
    private final long maxPendingTimeouts;
    /** Counted only if there is a cap, as every thread would write to it. */
    private final AtomicLong admitted = new AtomicLong();

    /** Tasks are run by one of these, and the other is null. */
    private final Thread worker;
    private final ManualClock clock;
    private final Sleeper sleeper = new Sleeper();
    private volatile boolean inKernel;

    /** The thread that is in runDue(), if any, and the first due timeout that it found in each stripe. */
    private volatile Thread runner;
    private final Entry[] firsts;
    /** After a task that had no delay, the next tick: such a task may be setting itself again and again. */
    private volatile long notBefore;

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
        this.resolution = resolution;
        this.maxPendingTimeouts = maxPendingTimeouts;
        this.taskExecutor = taskExecutor;
        // A manual clock gives many timeouts the very same deadline, and only a single wheel knows their order.
        stripes = new Stripe[clock == null ? STRIPES : 1];
        firsts = new Entry[stripes.length];
        for (int i = 0; i < stripes.length; i++) {
            stripes[i] = new Stripe(this);
        }

        Native.load();
        if (clock != null) {
            worker = null;
            clock.add(this);
        } else {
            worker = requireNonNull(threadFactory.newThread(this::work), "threadFactory's thread");
            // Reports a bad setting now. A timer that is never started must hold nothing that needs closing.
            inKernel = sleeper.open();
            sleeper.close();
        }
    }

    /** Empty ticks cost nothing here, so the timer can afford to be more exact than it was asked to be. */
    private static long resolution(long tickDuration, TimeUnit unit, int ticksPerWheel) {
        requireNonNull(unit, "unit");
        if (tickDuration <= 0) {
            throw new IllegalArgumentException("tickDuration: " + tickDuration + " (expected: > 0)");
        }
        if (ticksPerWheel <= 0) {
            throw new IllegalArgumentException("ticksPerWheel: " + ticksPerWheel + " (expected: > 0)");
        }
        return Math.max(MIN_RESOLUTION, Math.min(unit.toNanos(tickDuration) / STEPS_PER_TICK, MAX_RESOLUTION));
    }

    static IllegalStateException stopped() {
        return new IllegalStateException("cannot be started once stopped");
    }

    /**
     * Starts the timer's thread, as the first {@link #newTimeout} would.
     *
     * @throws IllegalStateException if the timer has been stopped, or no twheel queue can be opened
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
                inKernel = sleeper.open();
                try {
                    worker.start();
                } catch (RuntimeException | Error e) {
                    sleeper.close();
                    throw e;
                }
            }
            state = State.STARTED;
        }
    }

    /** On Linux, System.nanoTime() is CLOCK_MONOTONIC. */
    long now() {
        return clock == null ? System.nanoTime() : clock.nanoTime();
    }

    private static long roundUp(long time, long step) {
        return time > Native.NEVER - step ? Native.NEVER : (time + step - 1) / step * step;
    }

    /** Returns when the thread should wake for a deadline. */
    private long wakeTime(long deadline, long now) {
        return Math.max(deadline <= now ? now : roundUp(deadline, resolution), notBefore);
    }

    @Override
    @SuppressWarnings("deprecation") // threadId() came with Java 19
    public Timeout newTimeout(TimerTask task, long delay, TimeUnit unit) {
        requireNonNull(task, "task");
        requireNonNull(unit, "unit");
        start();
        // On a manual clock, a task that set itself again for the same instant would keep the clock there.
        long least = clock != null && clock.isAdvancingHere() ? 1 : 0;
        long nanos = Math.max(unit.toNanos(delay), least), now = now();
        Stripe stripe = stripes[(int) Thread.currentThread().getId() & stripes.length - 1];
        Entry timeout = new Entry(stripe, task, now + Math.min(nanos, Native.NEVER - now), nanos == 0);
        admit();
        try {
            stripe.add(timeout);
        } catch (RuntimeException | Error e) {
            release();
            throw e;
        }
        if (timeout.deadline < sleeper.wakeTime()) {
            int result = sleeper.wakeBy(wakeTime(timeout.deadline, now));
            if (result < 0 && timeout.cancel()) {
                throw new RejectedExecutionException("twheel cannot wake its thread: " + Native.strerror(result));
            }
        }
        return timeout;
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

    /** Returns the time until the next task is due, rounded down, or {@link Long#MAX_VALUE} if none will be. */
    public long dueIn(TimeUnit unit) {
        // stop() waits for a manual clock that is advancing, which must not wait for these tasks in turn.
        if (state == State.STOPPED) {
            return Long.MAX_VALUE;
        }
        long first = Native.NEVER;
        for (Stripe stripe : stripes) {
            first = Math.min(first, stripe.firstDeadline());
        }
        long now = now(), time = wakeTime(first, now);
        return time == Native.NEVER ? Long.MAX_VALUE : unit.convert(time - now, TimeUnit.NANOSECONDS);
    }

    /** Returns whether the timer's queue is in the kernel module, and not in this process. */
    public boolean inKernel() {
        return inKernel;
    }

    @Override
    public Set<Timeout> stop() {
        if (Thread.currentThread() == runner) {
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
        return Collections.unmodifiableSet(cancelled);
    }

    private void stopWorker() {
        boolean interrupted = false;
        while (worker.isAlive()) {
            sleeper.wakeBy(0);
            worker.interrupt();
            try {
                worker.join(100);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        sleeper.close();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /**
     * No step loses a timeout if it fails, so after any failure the thread pauses and tries again. The
     * handler only takes a note, because anything more could itself fail while the heap is full.
     */
    private void work() {
        Throwable failure = null;
        long nextWarning = 0;
        while (state != State.STOPPED) {
            try {
                if (failure != null) {
                    pause();
                    if (now() >= nextWarning) {
                        nextWarning = now() + WARNING_INTERVAL_NANOS;
                        warn("The timer's thread met an error, and goes on.", failure);
                    }
                }
                runDue();
                sleep();
                failure = null;
            } catch (Throwable thrown) {
                failure = thrown;
            }
        }
    }

    private static void pause() {
        Thread.interrupted();
        LockSupport.parkNanos(RETRY_NANOS);
    }

    private void sleep() {
        sleeper.reset();
        long now = now(), next = Native.NEVER;
        for (Stripe stripe : stripes) {
            next = Math.min(next, stripe.next(now));
        }
        Native.check(sleeper.wakeBy(wakeTime(next, now)), "set its queue's timer");
        if (state != State.STOPPED) {
            sleeper.sleep();
        }
    }

    /** Merges the stripes by deadline. It takes one timeout at a time, so that a task can cancel the next. */
    void runDue() {
        long now = now();
        if (now < notBefore) {
            return;
        }
        runner = Thread.currentThread();
        try {
            int count = 0;
            for (Stripe stripe : stripes) {
                firsts[count] = stripe.firstDue(now);
                count += firsts[count] != null ? 1 : 0;
            }
            while (count > 0 && state != State.STOPPED) {
                int i = earliest(count);
                Entry timeout = firsts[i];
                prepareFor(timeout, now);
                firsts[i] = timeout.stripe.expire(timeout, now);
                if (firsts[i] == null) {
                    firsts[i] = firsts[--count];
                    firsts[count] = null;
                }
                if (timeout.isExpired()) {
                    submit(timeout);
                }
            }
        } finally {
            runner = null;
        }
    }

    private int earliest(int count) {
        int found = 0;
        for (int i = 1; i < count; i++) {
            if (firsts[i].deadline < firsts[found].deadline) {
                found = i;
            }
        }
        return found;
    }

    private void prepareFor(Entry timeout, long now) {
        if (worker != null) {
            // An interrupt that came during sleep, or during an earlier task, is not for this one.
            Thread.interrupted();
            if (timeout.immediate) {
                notBefore = roundUp(now + 1, resolution * STEPS_PER_TICK);
            }
        }
    }

    private void submit(Entry timeout) {
        for (boolean again = false; ; again = true) {
            try {
                if (again) {
                    pause();
                }
                taskExecutor.execute(timeout);
                return;
            } catch (Throwable thrown) {
                if (!NO_MEMORY.isInstance(thrown) || state == State.STOPPED) {
                    warn("The taskExecutor refused a TimerTask.", thrown);
                    return;
                }
            }
        }
    }

    static void warn(String message, Throwable thrown) {
        try {
            LOGGER.warn(message, thrown);
        } catch (Throwable ignored) {
            // Logging takes memory too, and there is nowhere else to report this.
        }
    }
}
