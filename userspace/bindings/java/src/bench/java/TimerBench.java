// SPDX-License-Identifier: MIT
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.management.OperatingSystemMXBean;
import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.twheel.netty.TwheelTimer;

/** usage: TimerBench [PERCENT]. TwheelTimer beside HashedWheelTimer, at that share of the full size. */
public final class TimerBench {
    private static final int ROUNDS = 5;
    private static final TimerTask NOTHING = timeout -> {};

    private static int percent = 100;

    private interface Workload {
        double[] measure(Timer timer) throws Exception;
    }

    private TimerBench() {}

    private static <T> T inTask(Timer timer, long millis, Callable<T> call) throws Exception {
        FutureTask<T> future = new FutureTask<>(call);
        timer.newTimeout(timeout -> future.run(), millis, MILLISECONDS);
        return future.get();
    }

    /** Each step cancels the oldest of the window and sets a new one. Returns the thread's CPU time. */
    private static long churn(Timer timer, int window, int pairs) {
        long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        Timeout[] pending = new Timeout[window];
        for (int i = 0, at = 0; i < pairs + window; i++, at = at + 1 == window ? 0 : at + 1) {
            if (pending[at] != null && !pending[at].cancel()) {
                throw new IllegalStateException("a timeout expired");
            }
            pending[at] = i < pairs ? timer.newTimeout(NOTHING, 30, SECONDS) : null;
        }
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
    }

    private static double[] cost(Timer timer, int threads, int window) throws Exception {
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        int pairs = 30_000 * percent;
        List<FutureTask<Long>> callers = new ArrayList<>();
        long start = system.getProcessCpuTime(), callersTime = 0;
        for (int i = 0; i < threads; i++) {
            callers.add(new FutureTask<>(() -> churn(timer, Math.max(window / threads, 1), pairs / threads)));
            new Thread(callers.get(i)).start();
        }
        for (FutureTask<Long> caller : callers) {
            callersTime += caller.get();
        }
        // Netty's thread comes to this once it has worked off its queues.
        inTask(timer, 0, () -> null);
        return new double[] {(system.getProcessCpuTime() - start) / (double) pairs, callersTime / (double) pairs};
    }

    /** Two threads set timeouts with one delay, which all run. This is where keeping their order costs. */
    private static double[] expiry(Timer timer) throws Exception {
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        int each = 5_000 * percent;
        CountDownLatch ran = new CountDownLatch(2 * each);
        TimerTask task = timeout -> ran.countDown();
        Callable<Long> timerThread =
                () -> inTask(timer, 0, ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime);
        long threadStart = timerThread.call(), start = system.getProcessCpuTime();
        for (int i = 0; i < 2; i++) {
            new Thread(() -> IntStream.range(0, each).forEach(n -> timer.newTimeout(task, 20, MILLISECONDS))).start();
        }
        ran.await();
        return new double[] {(system.getProcessCpuTime() - start) / (2.0 * each),
                (timerThread.call() - threadStart) / (2.0 * each)};
    }

    private static double[] lateness(Timer timer) throws Exception {
        long[] late = new long[10 * percent];
        Random random = new Random(1);
        for (int i = 0; i < late.length; i++) {
            int id = i;
            long delay = MILLISECONDS.toNanos(10) + random.nextLong(MILLISECONDS.toNanos(5L * percent));
            long deadline = System.nanoTime() + delay;
            timer.newTimeout(timeout -> late[id] = System.nanoTime() - deadline, delay, NANOSECONDS);
        }
        inTask(timer, 20 + 5L * percent, () -> null);
        Arrays.sort(late);
        return new double[] {late[late.length / 2] / 1e3, late[late.length * 99 / 100] / 1e3};
    }

    private static long sleeps(Path thread) throws Exception {
        return Long.parseLong(Files.readString(thread.resolve("status"))
                .replaceAll("(?s).*\nvoluntary_ctxt_switches:\\s*(\\d+).*", "$1"));
    }

    private static double[] idle(Timer timer) throws Exception {
        timer.newTimeout(NOTHING, 3600, SECONDS);
        Path thread = inTask(timer, 0, () -> Path.of("/proc/thread-self").toRealPath());
        Thread.sleep(percent);
        long before = sleeps(thread), start = System.nanoTime();
        Thread.sleep(5L * percent);
        return new double[] {(sleeps(thread) - before) * 60e9 / (System.nanoTime() - start)};
    }

    /** The two take turns, each on a new timer. Prints the medians of all rounds but a first. */
    private static void compare(Workload workload, String... figures) throws Exception {
        double[][][] results = new double[figures.length][2][ROUNDS];
        for (int round = -1; round < ROUNDS; round++) {
            for (int peer = 0; peer < 2; peer++) {
                Timer timer = peer == 0 ? new TwheelTimer(1, MILLISECONDS) : new HashedWheelTimer(1, MILLISECONDS);
                try {
                    double[] measured = workload.measure(timer);
                    for (int i = 0; i < figures.length; i++) {
                        results[i][peer][Math.max(round, 0)] = measured[i];
                    }
                } finally {
                    timer.stop();
                }
                System.gc();
            }
        }
        for (int i = 0; i < figures.length; i++) {
            Arrays.stream(results[i]).forEach(Arrays::sort);
            System.out.printf(Locale.ROOT, "| %s | %,.0f | %,.0f |%n", figures[i], results[i][0][ROUNDS / 2],
                    results[i][1][ROUNDS / 2]);
        }
    }

    public static void main(String[] arguments) throws Exception {
        percent = arguments.length > 0 ? Integer.parseInt(arguments[0]) : percent;
        TwheelTimer probe = new TwheelTimer();
        System.out.printf("| Java %d, %s | TwheelTimer | HashedWheelTimer |%n|---|--:|--:|%n",
                Runtime.version().feature(), probe.inKernel() ? "on the module" : "in the process");
        probe.stop();
        for (int window : new int[] {1, 1000 * percent}) {
            for (int threads : new int[] {1, 2}) {
                String name = String.format(Locale.ROOT, "%s, %s: ", threads == 1 ? "One thread" : "Two threads",
                        window == 1 ? "cancelled at once" : String.format(Locale.ROOT, "%,d pending", window));
                compare(timer -> cost(timer, threads, window), name + "process, ns", name + "caller, ns");
            }
        }
        compare(TimerBench::expiry, "Two threads, all run: process, ns", "Two threads, all run: timer's thread, ns");
        compare(TimerBench::lateness, "Median lateness, us", "99th percentile of lateness, us");
        compare(TimerBench::idle, "Wake-ups a minute when idle");
    }
}
