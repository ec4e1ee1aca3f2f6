// SPDX-License-Identifier: MIT
package org.twheel.netty;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.netty.util.Timeout;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.RejectedExecutionException;
import org.junit.Test;

/** Needs the module, and a low max_user_timers. */
public class LimitTest {
    @Test
    public void theUsersLimitIsNamedAndLosesNoTimeout() {
        TwheelTimer timer = new TwheelTimer();
        Timeout spare = timer.newTimeout(timeout -> {}, 1, HOURS);
        Set<Timeout> accepted = new HashSet<>();
        RejectedExecutionException refusal = assertThrows(RejectedExecutionException.class, () -> {
            while (accepted.size() < 10_000) {
                accepted.add(timer.newTimeout(timeout -> {}, 1, HOURS));
            }
        });
        assertTrue(refusal.getMessage().contains("max_user_timers"));
        assertTrue(assertThrows(IllegalStateException.class, TwheelTimer::new).getMessage().contains("max_user_timers"));

        spare.cancel();
        accepted.add(timer.newTimeout(timeout -> {}, 1, HOURS));
        assertEquals(accepted.size(), timer.pendingTimeouts());
        assertEquals(accepted, timer.stop());
    }
}
