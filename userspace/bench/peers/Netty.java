// SPDX-License-Identifier: MIT
import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * The lateness, quiet and memory workloads of twheel-bench for Netty's HashedWheelTimer, with
 * the same output. It ticks each millisecond over 512 slots, as twheel does by default.
 */
public final class Netty {
	private static final long MILLISECOND = 1_000_000, SECOND = 1000 * MILLISECOND;
	private static final long MINUTE = 60 * SECOND;
	private static final String MODE = System.getenv("TWHEEL_ICOUNT") == null ? "wall" : "icount";

	private final HashedWheelTimer timer = new HashedWheelTimer(1, TimeUnit.MILLISECONDS, 512);
	private final Random random = new Random(1);

	private static void report(String workload, int size, String metric, double value, String unit) {
		System.out.printf(Locale.ROOT, "%s\t%s\tnetty\t%d\t256\t%s\t%5$.1f\t%6$s\t%5$.1f\t%5$.1f\t1%n",
				  MODE, workload, size, metric, value, unit);
	}

	private Timeout after(long delay, TimerTask task) {
		return timer.newTimeout(task, delay, TimeUnit.NANOSECONDS);
	}

	/** Waits for {@code delay}, and returns how often the wheel's thread has slept by then. */
	private long sleepsAfter(long delay) {
		CompletableFuture<String> status = new CompletableFuture<>();

		after(delay, timeout -> status.complete(Files.readString(Path.of("/proc/thread-self/status"))));
		return Long.parseLong(status.join().split("\nvoluntary_ctxt_switches:\\s*")[1].split("\n")[0]);
	}

	private Timeout[] armFar(int size) {
		Timeout[] handles = new Timeout[size];

		for (int i = 0; i < size; i++)
			handles[i] = after(10 * MINUTE + random.nextLong(20 * MINUTE), timeout -> {});
		sleepsAfter(10 * MILLISECOND);
		return handles;
	}

	private void cancel(Timeout[] handles) {
		for (Timeout handle : handles)
			handle.cancel();
		sleepsAfter(10 * MILLISECOND);
	}

	private void lateness(int size, long spread, boolean counts) {
		AtomicIntegerArray arrivals = new AtomicIntegerArray(size);
		long origin = System.nanoTime() + SECOND;
		long[] late = new long[size];

		for (int i = 0; i < size; i++) {
			long deadline = origin + random.nextLong(spread);
			int id = i;

			after(deadline - System.nanoTime(), timeout -> {
				late[id] = System.nanoTime() - deadline;
				arrivals.incrementAndGet(id);
			});
		}
		sleepsAfter(origin + spread + SECOND - System.nanoTime());
		if (!counts)
			return;
		int lost = 0, doubled = 0, early = 0;
		for (int i = 0; i < size; i++) {
			lost += arrivals.get(i) == 0 ? 1 : 0;
			doubled += arrivals.get(i) > 1 ? 1 : 0;
			early += late[i] < 0 ? 1 : 0;
		}
		Arrays.sort(late);
		report("lateness", size, "p50", late[size / 2] / 1e3, "us");
		report("lateness", size, "p99", late[size * 99 / 100] / 1e3, "us");
		report("lateness", size, "max", late[size - 1] / 1e3, "us");
		report("lateness", size, "early", early, "count");
		report("lateness", size, "lost", lost, "count");
		report("lateness", size, "doubled", doubled, "count");
	}

	private void quiet(int size) {
		Timeout[] handles = armFar(size);
		long before = sleepsAfter(0), wait = 2 * SECOND;

		report("quiet", size, "wakeups", (sleepsAfter(wait) - before - 1.0) * MINUTE / wait, "per-minute");
		cancel(handles);
	}

	private static long liveHeap() {
		System.gc();
		return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
	}

	/** Live heap, with one task for all timers. It leaves out the collector's headroom. */
	private void memory(int size) {
		long before = liveHeap();
		Timeout[] handles = armFar(size);

		report("memory", size, "total", (liveHeap() - before) / (double)size, "bytes");
		cancel(handles);
	}

	public static void main(String[] arguments) {
		Netty netty = new Netty();

		// The first round loads and compiles the code.
		netty.lateness(20_000, SECOND, false);
		netty.lateness(10_000, 10 * SECOND, true);
		netty.quiet(10_000);
		netty.memory(100_000);
		netty.timer.stop();
	}
}
