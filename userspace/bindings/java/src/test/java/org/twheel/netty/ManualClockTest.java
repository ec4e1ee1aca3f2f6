// SPDX-License-Identifier: MIT
package org.twheel.netty;

import static java.util.Arrays.asList;
import static java.util.Collections.singleton;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.FutureTask;
import org.junit.After;
import org.junit.Test;

public class ManualClockTest {
    private final ManualClock clock = new ManualClock();
    private final TwheelTimer timer = new TwheelTimer(clock);
    private final long start = clock.nanoTime();
    private final List<String> log = new ArrayList<>();

    @After
    public void stop() {
        timer.stop();
    }

    private TimerTask note(String name) {
        return timeout -> log.add(name + " at " + NANOSECONDS.toSeconds(clock.nanoTime() - start));
    }

    @Test
    public void aTimeoutComesExactlyWhenTheClockReachesIt() {
        assertEquals(Long.MAX_VALUE, timer.dueIn(SECONDS));
        Timeout timeout = timer.newTimeout(note("unpaid"), 30, MINUTES);
        assertEquals(1800, timer.dueIn(SECONDS));
        clock.advance(MINUTES.toNanos(30) - 1, NANOSECONDS);
        assertFalse(timeout.isExpired());
        assertEquals(1, timer.dueIn(NANOSECONDS));
        clock.advance(1, NANOSECONDS);
        assertEquals(asList("unpaid at 1800"), log);
    }

    @Test
    public void theClockPausesForEachTaskOfEachTimer() {
        TwheelTimer other = new TwheelTimer(clock);
        timer.newTimeout(timeout -> timer.newTimeout(note("chained"), 20, SECONDS), 10, SECONDS);
        other.newTimeout(note("other"), 25, SECONDS);
        timer.newTimeout(note("cancelled"), 5, SECONDS).cancel();
        timer.newTimeout(note("last"), 40, SECONDS);
        clock.advance(1, DAYS);
        assertEquals(asList("other at 25", "chained at 30", "last at 40"), log);
        assertEquals(DAYS.toNanos(1), clock.nanoTime() - start);
        other.stop();
    }

    @Test
    public void aClaimedEventIsNotTakenForALaterTimeout() {
        Timeout[] pair = new Timeout[2];
        for (int i = 0; i < 2; i++) {
            int other = 1 - i;
            pair[i] = timer.newTimeout(timeout -> {
                log.add("cancelled: " + pair[other].cancel());
                timer.newTimeout(note("heir"), 60, SECONDS);
                timer.newTimeout(note("heir"), 60, SECONDS);
            }, 1, SECONDS);
        }
        clock.advance(1, DAYS);
        assertEquals(asList("cancelled: true", "heir at 61", "heir at 61"), log);
    }

    @Test
    public void manyTimeoutsEachFindTheirOwnTask() {
        List<Integer> ran = new ArrayList<>(), wanted = new ArrayList<>();
        for (int i = 0; i < 1500; i++) {
            int id = i;
            timer.newTimeout(timeout -> ran.add(id), 1500 - i, MILLISECONDS);
            wanted.add(1499 - i);
        }
        assertEquals(1500, timer.pendingTimeouts());
        clock.advance(2, SECONDS);
        assertEquals(wanted, ran);
    }

    @Test
    public void theTasksOfOneTickRunByDeadline() {
        List<Integer> ran = new ArrayList<>();
        for (int nanos : asList(1, 2, 3, 6, 5, 4)) {
            timer.newTimeout(timeout -> ran.add(nanos), SECONDS.toNanos(1) + nanos, NANOSECONDS);
        }
        clock.advance(2, SECONDS);
        assertEquals(asList(1, 2, 3, 4, 5, 6), ran);
    }

    @Test
    public void equalDeadlinesRunInTheOrderSubmittedByAnyThread() throws InterruptedException {
        for (String name : asList("a", "b", "c")) {
            Thread thread = new Thread(() -> timer.newTimeout(note(name), 1, SECONDS));
            thread.start();
            thread.join();
            timer.newTimeout(note(name + name), 1, SECONDS);
        }
        clock.advance(1, SECONDS);
        assertEquals(asList("a at 1", "aa at 1", "b at 1", "bb at 1", "c at 1", "cc at 1"), log);
    }

    @Test
    public void theOrderSurvivesTheEndOfAPeak() {
        List<Integer> ran = new ArrayList<>(), wanted = new ArrayList<>();
        Timeout never = timer.newTimeout(note("never"), Long.MAX_VALUE, DAYS);
        for (int i = 0; i < 100_000; i++) {
            int id = i;
            timer.newTimeout(timeout -> ran.add(id), 1 + i % 2, SECONDS);
            wanted.add(i < 50_000 ? 2 * i : 2 * (i - 50_000) + 1);
        }
        clock.advance(1, DAYS);
        assertTrue(wanted.equals(ran));
        assertEquals(singleton(never), timer.stop());
    }

    @Test(timeout = 120_000)
    public void aTaskThatSetsItselfWithNoDelayRunsOnceATick() {
        timer.newTimeout(new TimerTask() {
            @Override
            public void run(Timeout timeout) {
                log.add("" + NANOSECONDS.toMicros(clock.nanoTime() - start));
                timer.newTimeout(this, 0, SECONDS);
            }
        }, 0, SECONDS);
        clock.advance(3, MILLISECONDS);
        assertEquals(asList("0", "1000", "2000", "3000"), log);
    }

    @Test
    public void misuseIsRefused() {
        assertThrows(IllegalArgumentException.class, () -> clock.advance(-1, SECONDS));
        assertThrows(IllegalArgumentException.class, () -> clock.advance(Long.MAX_VALUE, DAYS));
        assertEquals(start, clock.nanoTime());
        timer.newTimeout(timeout -> {
            assertThrows(IllegalStateException.class, () -> clock.advance(1, SECONDS));
            assertThrows(IllegalStateException.class, timer::stop);
            log.add("refused");
        }, 0, SECONDS);
        clock.advance(0, SECONDS);
        assertEquals(asList("refused"), log);
    }

    @Test
    public void aTaskMayStopAnotherTimer() {
        TwheelTimer other = new TwheelTimer(clock);
        Timeout doomed = other.newTimeout(note("doomed"), 1, SECONDS);
        timer.newTimeout(timeout -> log.add("returned: " + other.stop().equals(singleton(doomed))), 1, SECONDS);
        clock.advance(1, DAYS);
        assertEquals(asList("returned: true"), log);
        assertTrue(doomed.isCancelled());
    }

    @Test(timeout = 120_000)
    public void anotherThreadMayStopTheTimerWhileTheClockAdvances() throws Exception {
        FutureTask<Set<Timeout>> stop = new FutureTask<>(timer::stop);
        Thread stopper = new Thread(stop);
        timer.newTimeout(timeout -> {
            stopper.start();
            // The timer refuses to start once stop() has begun.
            try {
                for (;; Thread.sleep(1)) {
                    timer.start();
                }
            } catch (IllegalStateException stopped) {
                log.add("stopping");
            }
        }, 1, SECONDS);
        Timeout later = timer.newTimeout(note("later"), 2, SECONDS);
        clock.advance(1, DAYS);
        assertEquals(singleton(later), stop.get());
        assertEquals(asList("stopping"), log);
    }
}
