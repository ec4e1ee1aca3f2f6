// SPDX-License-Identifier: MIT
package org.twheel.jraft;

import com.alipay.sofa.jraft.util.NamedThreadFactory;
import com.alipay.sofa.jraft.util.SPI;
import com.alipay.sofa.jraft.util.timer.DefaultRaftTimerFactory;
import com.alipay.sofa.jraft.util.timer.Timeout;
import com.alipay.sofa.jraft.util.timer.Timer;
import com.alipay.sofa.jraft.util.timer.TimerTask;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.twheel.netty.TwheelTimer;

/**
 * Gives JRaft a TwheelTimer wherever it would make a HashedWheelTimer. JRaft finds this class through
 * META-INF/services, and prefers it to its own factory because of the priority.
 */
@SPI(priority = 1)
public class TwheelRaftTimerFactory extends DefaultRaftTimerFactory {
    @Override
    public Timer createTimer(String name) {
        return new RaftTimer(new TwheelTimer(new NamedThreadFactory(name, true), 1, TimeUnit.MILLISECONDS));
    }

    /** JRaft has copies of Netty's three interfaces, under its own package. */
    private static final class RaftTimer implements Timer {
        private final TwheelTimer timer;

        RaftTimer(TwheelTimer timer) {
            this.timer = timer;
        }

        @Override
        public Timeout newTimeout(TimerTask task, long delay, TimeUnit unit) {
            RaftTimeout timeout = new RaftTimeout(this, Objects.requireNonNull(task, "task"));
            timeout.timeout = timer.newTimeout(timeout, delay, unit);
            return timeout;
        }

        @Override
        public Set<Timeout> stop() {
            return timer.stop().stream().map(RaftTimeout::of).collect(Collectors.toSet());
        }
    }

    private static final class RaftTimeout implements Timeout, io.netty.util.TimerTask {
        private final Timer timer;
        private final TimerTask task;
        private volatile io.netty.util.Timeout timeout;

        RaftTimeout(Timer timer, TimerTask task) {
            this.timer = timer;
            this.task = task;
        }

        /** The task may run, or stop() may return it, before newTimeout() has stored its result. */
        static RaftTimeout of(io.netty.util.Timeout timeout) {
            RaftTimeout wrapper = (RaftTimeout) timeout.task();
            wrapper.timeout = timeout;
            return wrapper;
        }

        @Override
        public void run(io.netty.util.Timeout expired) throws Exception {
            task.run(of(expired));
        }

        @Override
        public Timer timer() {
            return timer;
        }

        @Override
        public TimerTask task() {
            return task;
        }

        @Override
        public boolean isExpired() {
            return timeout.isExpired();
        }

        @Override
        public boolean isCancelled() {
            return timeout.isCancelled();
        }

        @Override
        public boolean cancel() {
            return timeout.cancel();
        }
    }
}
