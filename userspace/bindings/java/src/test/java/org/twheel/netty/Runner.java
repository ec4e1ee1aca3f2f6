// SPDX-License-Identifier: MIT
package org.twheel.netty;

import java.util.ArrayList;
import java.util.List;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** usage: Runner CLASS... [-METHOD...]. Runs JUnit's tests, and reports them as scripts/test expects. */
public final class Runner extends RunListener {
    private final String where = "java " + Runtime.version().feature() + ", " + System.getenv("TWHEEL_BACKEND");
    private boolean failed;

    private Runner() {}

    @Override
    public void testFailure(Failure failure) {
        failure.getTrace().lines().limit(12).forEach(line -> System.out.println("# " + line));
        failed = true;
    }

    @Override
    public void testFinished(Description test) {
        System.out.println((failed ? "not ok - " : "ok - ") + where + ": " + test.getMethodName());
        failed = false;
    }

    public static void main(String[] arguments) throws ClassNotFoundException {
        List<Class<?>> classes = new ArrayList<>();
        for (String argument : arguments) {
            if (!argument.startsWith("-")) {
                classes.add(Class.forName(argument));
            }
        }
        JUnitCore junit = new JUnitCore();
        junit.addListener(new Runner());
        Request request = Request.classes(classes.toArray(Class<?>[]::new)).filterWith(new Filter() {
            @Override
            public boolean shouldRun(Description test) {
                return !List.of(arguments).contains("-" + test.getMethodName());
            }

            @Override
            public String describe() {
                return "all but those left out";
            }
        });
        System.exit(junit.run(request).wasSuccessful() ? 0 : 1);
    }
}
