// SPDX-License-Identifier: MIT
package org.twheel.netty;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.Timer;
import java.io.File;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** usage: Scenario twheel|netty NAME. What java.sh runs in a JVM of its own, on either timer. */
public final class Scenario {
    private static Timer kept;
    private static Object[] ballast;

    private Scenario() {}

    private static Timer newTimer(String subject) {
        return subject.equals("netty") ? new HashedWheelTimer(1, MILLISECONDS) : new TwheelTimer(1, MILLISECONDS);
    }

    private static void runOne(Timer timer) throws InterruptedException {
        CountDownLatch ran = new CountDownLatch(1);
        timer.newTimeout(timeout -> ran.countDown(), 2, MILLISECONDS);
        ran.await();
    }

    private static void await(String what, Callable<Boolean> done) throws Exception {
        for (int i = 0; !done.call(); i++) {
            if (i == 200) {
                throw new AssertionError("gave up waiting until " + what);
            }
            System.gc();
            Thread.sleep(i);
        }
    }

    private static long kibibytes(String field) throws IOException {
        return Files.readAllLines(Paths.get("/proc/self/status")).stream().filter(line -> line.startsWith(field))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", ""))).sum();
    }

    /** Tasks must run while the heap is full, even the timer's first. */
    private static void fullHeap(Timer timer, boolean warm) throws Exception {
        AtomicInteger ran = new AtomicInteger();
        if (warm) {
            runOne(timer);
        }
        for (int i = 0; i < 100; i++) {
            timer.newTimeout(timeout -> ran.incrementAndGet(), 500 + 5 * i, MILLISECONDS);
        }
        Thread.sleep(20);
        for (int size = 1 << 18; size > 0; size /= 2) {
            try {
                for (;;) {
                    Object[] more = new Object[size];
                    more[0] = ballast;
                    ballast = more;
                }
            } catch (OutOfMemoryError full) {
                // Smaller pieces may still fit.
            }
        }
        Thread.sleep(1000);
        while (ran.get() < 100) {
            Thread.sleep(10);
        }
        ballast = null;
        await("each task has run", () -> ran.get() == 100);
        runOne(timer);
    }

    private static void peak(Timer timer) throws Exception {
        timer.newTimeout(timeout -> {}, 1, HOURS);
        runOne(timer);
        Callable<Long> heap = () -> Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
        System.gc();
        long before = heap.call();
        List<Timeout> burst = new ArrayList<>();
        for (int i = 0; i < 500_000; i++) {
            burst.add(timer.newTimeout(timeout -> {}, 1, HOURS));
        }
        timer.newTimeout(timeout -> {}, 1, HOURS);
        burst.forEach(Timeout::cancel);
        burst = null;
        await("the peak's memory is back", () -> heap.call() < before + (2 << 20));
    }

    /** An application, in a class loader of its own. */
    public static void deploy(String subject, boolean use) throws InterruptedException {
        kept = newTimer(subject);
        if (use) {
            runOne(kept);
            kept.stop();
        }
    }

    private static WeakReference<ClassLoader> deployApart(String subject, boolean use, List<Object> keep)
            throws Exception {
        List<URL> path = new ArrayList<>();
        for (String file : System.getProperty("java.class.path").split(":")) {
            path.add(new File(file).toURI().toURL());
        }
        // As in an application server that supplies Netty. Its loggers and caches are not the subject.
        ClassLoader shared = new ClassLoader(Scenario.class.getClassLoader()) {
            @Override
            protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                if (name.startsWith("org.twheel.") || name.startsWith("io.netty.util.HashedWheelTimer")) {
                    throw new ClassNotFoundException(name);
                }
                return super.loadClass(name, resolve);
            }
        };
        URLClassLoader loader = new URLClassLoader(path.toArray(new URL[0]), shared);
        loader.loadClass(Scenario.class.getName()).getMethod("deploy", String.class, boolean.class)
                .invoke(null, subject, use);
        keep.add(loader);
        return new WeakReference<>(loader);
    }

    /** No loader is collected until the last is made, as when the collector sees no need to run. */
    private static void redeploy(String subject, boolean use, int times) throws Exception {
        deploy(subject, true);
        int threads = Thread.getAllStackTraces().size(), files = new File("/proc/self/fd").list().length;
        List<Object> keep = new ArrayList<>();
        List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
        for (int i = 0; i < times; i++) {
            loaders.add(deployApart(subject, use, keep));
        }
        for (int i = 0; i < times; i++) {
            ((URLClassLoader) keep.remove(0)).close();
        }
        await("the loaders are collected", () -> loaders.stream().allMatch(loader -> loader.get() == null));
        await("their threads end", () -> Thread.getAllStackTraces().size() <= threads);
        await("their files are closed", () -> new File("/proc/self/fd").list().length <= files);
        await("their native parts are unloaded", () -> Files.readAllLines(Paths.get("/proc/self/maps")).stream()
                .filter(line -> line.contains("twheel-jni") && line.contains("r-xp")).count() <= 1);
    }

    private static void run(String subject, String name) throws Exception {
        switch (name) {
        case "one":
            runOne(newTimer(subject));
            break;
        case "several":
            Timer timer = newTimer(subject);
            for (int i = 0; i < 30; i++) {
                runOne(timer);
            }
            break;
        case "full-heap":
            fullHeap(newTimer(subject), true);
            break;
        case "full-heap-at-first":
            fullHeap(newTimer(subject), false);
            break;
        case "peak":
            peak(newTimer(subject));
            break;
        case "four":
            long before = kibibytes("VmSize");
            for (int i = 0; i < 4; i++) {
                runOne(newTimer(subject));
            }
            System.out.println("four timers took " + (kibibytes("VmSize") - before) + " KiB of address space");
            break;
        case "redeploy":
            redeploy(subject, true, 60);
            break;
        case "redeploy-unused":
            redeploy(subject, false, 5);
            break;
        default:
            throw new IllegalArgumentException(name);
        }
    }

    public static void main(String[] arguments) {
        try {
            run(arguments[0], arguments[1]);
        } catch (Throwable thrown) {
            thrown.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }
}
