// SPDX-License-Identifier: MIT
package org.twheel.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.function.IntUnaryOperator;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** Each test also runs on HashedWheelTimer, to show that it asks for nothing more than Netty does. */
@RunWith(Parameterized.class)
public class BesideNettyTest {
    private static final int TICK_MILLIS = 10;

    @Rule
    public final org.junit.rules.Timeout patience = org.junit.rules.Timeout.seconds(120);

    private final Timer timer;
    private final ExecutorService[] threads = new ExecutorService[3];

    @Parameterized.Parameters(name = "{0}")
    public static Object[] subjects() {
        return new Object[] {"twheel", "netty"};
    }

    public BesideNettyTest(String subject) {
        timer = subject.equals("netty") ? new HashedWheelTimer(TICK_MILLIS, MILLISECONDS)
                : new TwheelTimer(TICK_MILLIS, MILLISECONDS);
        for (int i = 0; i < threads.length; i++) {
            threads[i] = Executors.newSingleThreadExecutor();
        }
    }

    @After
    public void stop() {
        timer.stop();
        for (ExecutorService thread : threads) {
            thread.shutdown();
        }
    }

    private <T> T inTask(long millis, Callable<T> call) throws Exception {
        FutureTask<T> future = new FutureTask<>(call);
        timer.newTimeout(timeout -> future.run(), millis, MILLISECONDS);
        return future.get();
    }

    /** With {@code inTurn}, several threads submit, each after the one before has returned. */
    private void assertOrder(int count, boolean inTurn, IntUnaryOperator millis) throws Exception {
        List<Integer> ran = new ArrayList<>();
        CountDownLatch done = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            int id = i;
            Runnable submit = () -> timer.newTimeout(timeout -> {
                ran.add(id);
                done.countDown();
            }, millis.applyAsInt(id), MILLISECONDS);
            if (inTurn) {
                threads[i % threads.length].submit(submit).get();
            } else {
                submit.run();
            }
        }
        done.await();
        for (int i = 0; i < count; i++) {
            assertEquals(i, (int) ran.get(i));
        }
    }

    @Test
    public void tasksWithOneDelayRunInTheOrderSubmitted() throws Exception {
        for (int millis : new int[] {-5, 0, 1, 50}) {
            assertOrder(1000, false, id -> millis);
        }
    }

    @Test
    public void theOrderHoldsAcrossThreads() throws Exception {
        for (int millis : new int[] {0, 1, 50}) {
            assertOrder(500, true, id -> millis);
        }
    }

    @Test
    public void aTaskWithNoDelayIsNotOvertaken() throws Exception {
        for (int round = 0; round < 5; round++) {
            assertOrder(4, true, id -> id / 2);
        }
    }

    @Test
    public void anInterruptOfTheIdleThreadReachesNoTask() throws Exception {
        Thread worker = inTask(0, Thread::currentThread);
        // A pause that is too short to let the thread go idle does no harm.
        Thread.sleep(50);
        worker.interrupt();
        assertFalse(inTask(100, Thread::interrupted));
    }

    /** It counts from before the timer starts, as Netty makes up for ticks that it was too late for. */
    private void assertOnceATick(Executor setter) throws Exception {
        CountDownLatch runs = new CountDownLatch(21);
        long start = System.nanoTime();
        timer.newTimeout(new TimerTask() {
            @Override
            public void run(Timeout timeout) {
                if (runs.getCount() > 1) {
                    setter.execute(() -> timer.newTimeout(this, 0, MILLISECONDS));
                }
                runs.countDown();
            }
        }, 0, MILLISECONDS);
        runs.await();
        long millis = NANOSECONDS.toMillis(System.nanoTime() - start);
        assertTrue("21 runs in " + millis + " ms", millis >= 19 * TICK_MILLIS);
    }

    @Test
    public void aTaskThatSetsItselfWithNoDelayRunsOnceATick() throws Exception {
        assertOnceATick(Runnable::run);
    }

    @Test
    public void soDoesOneThatHasAnotherThreadSetIt() throws Exception {
        assertOnceATick(threads[0]);
    }
}
