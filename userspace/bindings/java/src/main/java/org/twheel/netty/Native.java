// SPDX-License-Identifier: MIT
package org.twheel.netty;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ref.Cleaner;
import java.nio.file.Files;
import java.nio.file.Path;

/** libtwheel's calls, and the loading of the shared object that holds them. */
final class Native {
    static final int BATCH = 256;
    static final int PENDING = 1;
    static final int EINTR = 4;
    static final long NEVER = Long.MAX_VALUE;
    static final Cleaner CLEANER = Cleaner.create();

    private static final String LIBRARY = "twheel-jni";
    private static boolean loaded;

    private Native() {}

    /** Not a static initializer, whose second failure would be a bare NoClassDefFoundError. */
    @SuppressWarnings("restricted")
    static synchronized void load() {
        if (loaded) {
            return;
        }
        try {
            System.loadLibrary(LIBRARY);
        } catch (UnsatisfiedLinkError notOnPath) {
            try {
                loadFromJar();
            } catch (IOException | UnsatisfiedLinkError notInJar) {
                throw new UnsatisfiedLinkError("twheel cannot load its native part, lib" + LIBRARY
                        + ".so. Build it for this machine with 'make java', and name its folder in"
                        + " -Djava.library.path.\n  From that path: " + notOnPath.getMessage()
                        + "\n  From the jar, through java.io.tmpdir: " + notInJar);
            }
        }
        loaded = true;
    }

    @SuppressWarnings("restricted")
    private static void loadFromJar() throws IOException {
        String name = "/META-INF/native/" + System.getProperty("os.name") + "-"
                + System.getProperty("os.arch") + "/lib" + LIBRARY + ".so";
        try (InputStream packed = Native.class.getResourceAsStream(name)) {
            if (packed == null) {
                throw new FileNotFoundException(name);
            }
            Path copy = Files.createTempFile(LIBRARY, ".so");
            try {
                try (OutputStream out = Files.newOutputStream(copy)) {
                    packed.transferTo(out);
                }
                System.load(copy.toAbsolutePath().toString());
            } finally {
                Files.delete(copy);
            }
        }
    }

    /** Returns the result, unless it is an error. */
    static long check(long result, String attempt) {
        if (result < 0) {
            throw new IllegalStateException("twheel cannot " + attempt + ": " + strerror((int) result));
        }
        return result;
    }

    static native String strerror(int error);

    /** A clock of 0 is the real one. */
    static native int open(long[] table, long clock, int entries, long resolutionNanos);

    static native void close(long table);

    static native boolean inKernel(long table);

    static native int arm(long table, int entry, long deadlineNanos);

    static native int cancel(long table, int entry);

    /** The array has room for BATCH entries. */
    static native int read(long table, int[] entries, long timeoutNanos);

    static native long dueIn(long table);

    static native int newClock(long[] clock);

    static native void freeClock(long clock);

    static native long now(long clock);

    static native int advance(long clock, long nanos);
}
