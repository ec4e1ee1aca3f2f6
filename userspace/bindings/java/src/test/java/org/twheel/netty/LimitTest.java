// SPDX-License-Identifier: MIT
package org.twheel.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.Test;

/** Needs the module, and a low max_user_timers. */
public class LimitTest {
    @Test
    public void theUsersLimitIsNamedAndLosesNoTimeout() throws InterruptedException {
        List<TwheelTimer> timers = new ArrayList<>();
        IllegalStateException refusal = assertThrows(IllegalStateException.class, () -> {
            while (timers.size() < 500) {
                TwheelTimer timer = new TwheelTimer(1, MILLISECONDS);
                timer.start();
                timers.add(timer);
            }
        });
        assertTrue(refusal.getMessage(), refusal.getMessage().contains("max_user_timers"));

        // The limit counts a timer once, however many timeouts it has.
        for (int round = 0; round < 3; round++) {
            CountDownLatch ran = new CountDownLatch(5000);
            for (int i = 0; i < 5000; i++) {
                timers.get(0).newTimeout(timeout -> ran.countDown(), 10, MILLISECONDS);
            }
            assertTrue(ran.await(2, MINUTES));
        }
        timers.forEach(TwheelTimer::stop);
    }
}
