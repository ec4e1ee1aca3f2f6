// SPDX-License-Identifier: MIT
package org.twheel.netty;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.Assert;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** usage: Runner CLASS... [-METHOD...]. Runs JUnit's tests, and reports them as scripts/test expects. */
public final class Runner extends RunListener {
    private final String where = "java " + System.getProperty("java.specification.version") + ", "
            + System.getenv("TWHEEL_BACKEND");
    private boolean failed;

    private Runner() {}

    @Override
    public void testFailure(Failure failure) {
        Arrays.stream(failure.getTrace().split("\n")).limit(12).forEach(line -> System.out.println("# " + line));
        failed = true;
    }

    @Override
    public void testFinished(Description test) {
        System.out.println((failed ? "not ok - " : "ok - ") + where + ": " + test.getMethodName());
        failed = false;
    }

    /** A guest takes seconds to load this code, which would count against the first test's time limit. */
    private static void warmUp() throws InterruptedException {
        TwheelTimer timer = new TwheelTimer(1, TimeUnit.MILLISECONDS);
        CountDownLatch ran = new CountDownLatch(1);
        timer.newTimeout(timeout -> {}, 1, TimeUnit.HOURS);
        timer.newTimeout(timeout -> ran.countDown(), 1, TimeUnit.MILLISECONDS);
        Assert.assertTrue(ran.await(2, TimeUnit.MINUTES));
        Assert.assertEquals(1, timer.pendingTimeouts());
        Assert.assertEquals(1, timer.stop().size());
        System.gc();
    }

    public static void main(String[] arguments) throws ClassNotFoundException, InterruptedException {
        warmUp();
        List<Class<?>> classes = new ArrayList<>();
        for (String argument : arguments) {
            if (!argument.startsWith("-")) {
                classes.add(Class.forName(argument));
            }
        }
        JUnitCore junit = new JUnitCore();
        junit.addListener(new Runner());
        Request request = Request.classes(classes.toArray(new Class<?>[0])).filterWith(new Filter() {
            @Override
            public boolean shouldRun(Description test) {
                return !Arrays.asList(arguments).contains("-" + test.getMethodName());
            }

            @Override
            public String describe() {
                return "all but those left out";
            }
        });
        System.exit(junit.run(request).wasSuccessful() ? 0 : 1);
    }
}
