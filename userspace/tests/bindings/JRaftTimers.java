// SPDX-License-Identifier: MIT
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.alipay.sofa.jraft.util.JRaftServiceLoader;
import com.alipay.sofa.jraft.util.RepeatedTimer;
import com.alipay.sofa.jraft.util.timer.RaftTimerFactory;
import com.alipay.sofa.jraft.util.timer.Timeout;
import com.alipay.sofa.jraft.util.timer.Timer;
import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;

/** usage: JRaftTimers check|idle. Uses whichever factory JRaft finds on the class path, and prints its name. */
public final class JRaftTimers {
    private static final RaftTimerFactory FACTORY = JRaftServiceLoader.load(RaftTimerFactory.class).first();
    private static final Semaphore TRIGGERS = new Semaphore(0);

    private JRaftTimers() {}

    /** Makes a timer as a JRaft node does. */
    private static RepeatedTimer repeated(int millis) {
        return new RepeatedTimer("election", millis, FACTORY.getElectionTimer(false, "election")) {
            @Override
            protected void onTrigger() {
                TRIGGERS.release();
            }
        };
    }

    private static void check() throws Exception {
        Timer timer = FACTORY.createTimer("named");
        CompletableFuture<Timeout> ran = new CompletableFuture<>();
        CompletableFuture<Thread> thread = new CompletableFuture<>();
        Timeout cancelled = timer.newTimeout(ran::complete, 1, HOURS), left = timer.newTimeout(ran::complete, 1, HOURS);
        assertTrue(cancelled.cancel() && cancelled.isCancelled() && !cancelled.cancel());
        Timeout near = timer.newTimeout(ran::complete, 0, MILLISECONDS);
        assertSame(near, ran.get());
        assertSame(timer, near.timer());
        assertTrue(near.isExpired() && !near.cancel());
        timer.newTimeout(timeout -> thread.complete(Thread.currentThread()), 0, MILLISECONDS);
        assertTrue(thread.get().isDaemon() && thread.get().getName().startsWith("named"));
        assertEquals(Collections.singleton(left), timer.stop());
        assertFalse(thread.get().isAlive());
        assertThrows(IllegalStateException.class, () -> timer.newTimeout(ran::complete, 1, HOURS));

        RepeatedTimer repeated = repeated(3_600_000);
        repeated.start();
        repeated.runOnceNow();
        assertEquals(1, TRIGGERS.drainPermits());
        repeated.reset(5);
        TRIGGERS.acquire(10);
        repeated.destroy();
        TRIGGERS.drainPermits();
        assertFalse(TRIGGERS.tryAcquire(50, MILLISECONDS));
    }

    private static void idle() throws InterruptedException {
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        for (int i = 0; i < 20; i++) {
            repeated(1000).start();
        }
        TRIGGERS.acquire(60);
        long start = system.getProcessCpuTime();
        Thread.sleep(10_000);
        System.out.printf("%d ms of CPU in 10 s, for %d runs%n", (system.getProcessCpuTime() - start) / 1_000_000,
                TRIGGERS.availablePermits());
    }

    public static void main(String[] arguments) throws Exception {
        System.out.print(FACTORY.getClass().getSimpleName() + ": ");
        if (arguments[0].equals("idle")) {
            idle();
        } else {
            check();
            System.out.println("passed");
        }
    }
}
