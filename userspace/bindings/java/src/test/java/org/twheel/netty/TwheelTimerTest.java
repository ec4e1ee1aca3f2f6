// SPDX-License-Identifier: MIT
package org.twheel.netty;

import static java.util.Collections.emptySet;
import static java.util.Collections.singleton;
import static java.util.Collections.singletonList;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.io.File;
import java.lang.ref.WeakReference;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;

public class TwheelTimerTest {
    private static final TimerTask NOTHING = timeout -> {};

    @Rule
    public final org.junit.rules.Timeout patience = org.junit.rules.Timeout.seconds(120);

    private final TwheelTimer timer = new TwheelTimer(1, MILLISECONDS);

    @After
    public void stop() {
        timer.stop();
    }

    private static <T> Future<T> spawn(Callable<T> work) {
        FutureTask<T> future = new FutureTask<>(work);
        new Thread(future).start();
        return future;
    }

    /** Runs the call as a task, after the delay. */
    private <T> T inTask(long millis, Callable<T> call) throws Exception {
        FutureTask<T> future = new FutureTask<>(call);
        timer.newTimeout(timeout -> future.run(), millis, MILLISECONDS);
        return future.get();
    }

    private static void collectUntil(Callable<Boolean> done) throws Exception {
        for (int i = 0; i < 100 && !done.call(); i++) {
            System.gc();
            Thread.sleep(i);
        }
        assertTrue(done.call());
    }

    private static Set<String> queues() throws Exception {
        Set<String> found = new HashSet<>();
        for (File fd : new File("/proc/self/fd").listFiles()) {
            try {
                String target = Files.readSymbolicLink(fd.toPath()).toString();
                if (target.equals("/dev/twheel") || target.contains("timerfd")) {
                    found.add(fd.getName());
                }
            } catch (NoSuchFileException closed) {
                // Since the listing, by another thread.
            }
        }
        return found;
    }

    @Test
    public void hasWhatHashedWheelTimerHas() throws Exception {
        for (Constructor<?> constructor : HashedWheelTimer.class.getConstructors()) {
            TwheelTimer.class.getConstructor(constructor.getParameterTypes());
        }
        for (Method method : HashedWheelTimer.class.getMethods()) {
            Method own = TwheelTimer.class.getMethod(method.getName(), method.getParameterTypes());
            assertEquals(method.getReturnType(), own.getReturnType());
        }
    }

    @Test
    public void usesTheBackEndThatWasAskedFor() {
        assertEquals(System.getenv("TWHEEL_BACKEND"), timer.inKernel() ? "kernel" : "process");
    }

    @Test
    public void badArgumentsAreNamed() {
        assertTrue(assertThrows(IllegalArgumentException.class, () -> new TwheelTimer(0, DAYS))
                .getMessage().startsWith("tickDuration"));
        assertTrue(assertThrows(IllegalArgumentException.class, () -> new TwheelTimer(1, DAYS, 0))
                .getMessage().startsWith("ticksPerWheel"));
        assertEquals("task", assertThrows(NullPointerException.class, () -> timer.newTimeout(null, 1, DAYS))
                .getMessage());
        assertEquals(0, timer.pendingTimeouts());
    }

    @Test
    public void extremeTicksAndDelaysWork() throws Exception {
        for (long tick : new long[] {1, Long.MAX_VALUE}) {
            TwheelTimer extreme = new TwheelTimer(tick, NANOSECONDS);
            CountDownLatch ran = new CountDownLatch(1);
            Timeout never = extreme.newTimeout(NOTHING, Long.MAX_VALUE, DAYS);
            extreme.newTimeout(timeout -> ran.countDown(), Long.MIN_VALUE, DAYS);
            ran.await();
            assertEquals(singleton(never), extreme.stop());
        }
    }

    @Test
    public void noTaskIsEarly() throws Exception {
        CountDownLatch ran = new CountDownLatch(1000);
        AtomicInteger early = new AtomicInteger();
        for (int i = 0; i < 1000; i++) {
            long deadline = System.nanoTime() + i * 20_000L;
            timer.newTimeout(timeout -> {
                early.addAndGet(System.nanoTime() < deadline || !timeout.isExpired() ? 1 : 0);
                ran.countDown();
            }, i * 20L, MICROSECONDS);
        }
        ran.await();
        assertEquals(0, early.get());
    }

    @Test
    public void eachTimeoutHasOneOutcomeWhoeverCancels() throws Exception {
        int threads = 3, each = 5000;
        AtomicIntegerArray outcomes = new AtomicIntegerArray(threads * each);
        AtomicReferenceArray<Timeout> timeouts = new AtomicReferenceArray<>(threads * each);
        List<Future<?>> racers = new ArrayList<>();
        for (int t = 0; t < threads; t++) {
            int first = t * each;
            racers.add(spawn(() -> {
                for (int i = first; i < first + each; i++) {
                    int id = i;
                    timeouts.set(id, timer.newTimeout(timeout -> outcomes.incrementAndGet(id), i % 300, MICROSECONDS));
                    for (int victim : new int[] {Math.max(i - 40, 0), (i + each) % outcomes.length()}) {
                        if (victim % 4 != 0 && timeouts.get(victim) != null && timeouts.get(victim).cancel()) {
                            outcomes.addAndGet(victim, 100);
                        }
                    }
                }
                return null;
            }));
        }
        for (Future<?> racer : racers) {
            racer.get();
        }
        while (timer.pendingTimeouts() > 0) {
            Thread.sleep(1);
        }
        assertEquals(emptySet(), timer.stop());
        for (int i = 0; i < outcomes.length(); i++) {
            assertEquals(timeouts.get(i).isCancelled() ? 100 : 1, outcomes.get(i));
            assertTrue(timeouts.get(i).isCancelled() != timeouts.get(i).isExpired());
        }
    }

    @Test
    public void stopMayRaceWithEveryOtherCall() throws Exception {
        for (int round = 0; round < 10; round++) {
            TwheelTimer racing = new TwheelTimer(1, MILLISECONDS);
            CountDownLatch busy = new CountDownLatch(100);
            Callable<Set<Timeout>> work = () -> {
                Set<Timeout> left = new HashSet<>();
                try {
                    for (;; busy.countDown()) {
                        Timeout timeout = racing.newTimeout(NOTHING, 1, HOURS);
                        if (left.size() < 50 || !timeout.cancel()) {
                            left.add(timeout);
                        }
                        racing.dueIn(HOURS);
                        Thread.yield();
                    }
                } catch (IllegalStateException stopped) {
                    return left;
                }
            };
            Future<Set<Timeout>> one = spawn(work), other = spawn(work);
            busy.await();
            Future<Set<Timeout>> rival = spawn(racing::stop);
            List<Timeout> returned = new ArrayList<>(racing.stop());
            returned.addAll(rival.get());
            one.get().addAll(other.get());
            assertEquals(one.get(), new HashSet<>(returned));
            assertEquals(one.get().size(), returned.size());
        }
    }

    @Test
    public void aTimeoutOutlivesItsTimer() throws Exception {
        Timeout timeout = timer.newTimeout(NOTHING, 1, HOURS);
        assertEquals(singleton(timeout), timer.stop());
        assertFalse(spawn(timeout::cancel).get());
        assertTrue(timeout.isCancelled() && !timeout.isExpired() && timeout.toString().contains("cancelled"));
        assertSame(NOTHING, timeout.task());
        assertSame(timer, timeout.timer());
        assertEquals(0, timer.pendingTimeouts());
        assertEquals(Long.MAX_VALUE, timer.dueIn(HOURS));
        assertThrows(IllegalStateException.class, timer::start);
    }

    @Test
    public void aQueueIsOpenOnlyFromStartToStop() throws Exception {
        Set<String> before = queues();
        TwheelTimer stopped = new TwheelTimer();
        assertEquals(before, queues());
        stopped.start();
        assertEquals(before.size() + 1, queues().size());
        stopped.stop();
        assertEquals(before, queues());

        // This one is likely to get the same address and descriptor.
        timer.start();
        stopped.stop();
        assertTrue(inTask(1, () -> true));
    }

    @Test
    public void aTaskRunsOnceIfItsExecutorRunsOutOfMemory() throws Exception {
        BlockingQueue<Runnable> submitted = new LinkedBlockingQueue<>();
        AtomicInteger tries = new AtomicInteger(), ran = new AtomicInteger();
        // A ThreadPoolExecutor can fail before it has queued a task, or after.
        TwheelTimer failing = new TwheelTimer(Executors.defaultThreadFactory(), 1, MILLISECONDS, 8, true, -1, task -> {
            if (tries.incrementAndGet() > 1) {
                submitted.add(task);
            }
            if (tries.get() < 3) {
                throw new OutOfMemoryError("expected");
            }
        });
        failing.newTimeout(timeout -> ran.incrementAndGet(), 0, MILLISECONDS);
        submitted.take().run();
        submitted.take().run();
        assertEquals(emptySet(), failing.stop());
        assertEquals(1, ran.get());
    }

    private WeakReference<Object> heldBy(List<Timeout> timeouts, long hours, CountDownLatch ran) {
        TimerTask task = timeout -> ran.countDown();
        timeouts.add(timer.newTimeout(task, hours, HOURS));
        return new WeakReference<>(task);
    }

    @Test
    public void tasksThatAreOverCanBeCollected() throws Exception {
        List<Timeout> timeouts = new ArrayList<>();
        CountDownLatch ran = new CountDownLatch(1);
        WeakReference<Object> cancelled = heldBy(timeouts, 1, ran), expired = heldBy(timeouts, 0, ran);
        ran.await();
        timeouts.get(0).cancel();
        timeouts.clear();
        System.gc();
        assertNull(cancelled.get());
        collectUntil(() -> expired.get() == null);
    }

    @Test
    public void aTaskMayThrowButNotStopTheTimer() throws Exception {
        timer.newTimeout(timeout -> {
            throw new Error("expected", null, false, false) {
                private static final long serialVersionUID = 1;
            };
        }, 0, MILLISECONDS);
        inTask(5, () -> assertThrows(IllegalStateException.class, timer::stop));
        assertTrue(inTask(0, () -> true));
    }

    @Test
    public void stopInterruptsATaskAndKeepsItsCallersInterrupt() throws Exception {
        CompletableFuture<Thread> worker = new CompletableFuture<>();
        timer.newTimeout(timeout -> {
            worker.complete(Thread.currentThread());
            assertThrows(InterruptedException.class, () -> HOURS.sleep(1));
        }, 0, MILLISECONDS);
        Thread thread = worker.get();
        Timeout behind = timer.newTimeout(NOTHING, 0, MILLISECONDS);
        Thread.currentThread().interrupt();
        assertEquals(singleton(behind), timer.stop());
        assertTrue(Thread.interrupted());
        assertFalse(thread.isAlive());
    }

    @Test
    public void theExecutorGetsTheTasksAndTheCapIsExact() throws Exception {
        BlockingQueue<Runnable> submitted = new LinkedBlockingQueue<>();
        TwheelTimer capped = new TwheelTimer(Executors.defaultThreadFactory(), 1, MILLISECONDS, 8, true, 1,
                submitted::add);
        List<Timeout> ran = new ArrayList<>();
        Timeout far = capped.newTimeout(NOTHING, 1, HOURS);
        assertThrows(RejectedExecutionException.class, () -> capped.newTimeout(NOTHING, 1, HOURS));
        far.cancel();
        Timeout near = capped.newTimeout(ran::add, 0, HOURS);
        submitted.take().run();
        assertEquals(singletonList(near), ran);
        capped.newTimeout(NOTHING, 1, HOURS);
        assertEquals(1, capped.stop().size());
    }

    @Test
    public void anIdleTimerDoesNotWake() throws Exception {
        timer.newTimeout(NOTHING, 1, HOURS);
        Path thread = inTask(0, () -> Paths.get("/proc/thread-self").toRealPath());
        Callable<String> sleeps = () -> Files.readAllLines(thread.resolve("status")).stream()
                .filter(line -> line.startsWith("voluntary_ctxt_switches")).findAny().get();
        // The thread has yet to go back to sleep, so the first spans may count.
        String before, after = sleeps.call();
        int spans = 0;
        do {
            assertTrue("it keeps waking", spans++ < 10);
            Thread.sleep(300);
            before = after;
            after = sleeps.call();
        } while (!before.equals(after));
    }
}
