// SPDX-License-Identifier: MIT
package org.twheel.netty;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** libtwheel's calls, and the loading of the shared object that holds them. */
final class Native {
    static final long NEVER = Long.MAX_VALUE;
    static final int NO_SLOT = -1;

    private static final String LIBRARY = "twheel-jni";
    /** Tells the shared object the name of this class, which a fat jar may have changed. */
    private static final String CLASS_PROPERTY = "twheel.jni.class";
    private static boolean loaded;

    private Native() {}

    /** Not a static initializer, whose second failure would be a bare NoClassDefFoundError. */
    static void load() {
        // A string constant is one object in the whole JVM, so this also excludes other copies of this class.
        synchronized (CLASS_PROPERTY) {
            if (loaded) {
                return;
            }
            System.setProperty(CLASS_PROPERTY, Native.class.getName().replace('.', '/'));
            try {
                loadFromPathOrJar();
                loaded = true;
            } finally {
                System.clearProperty(CLASS_PROPERTY);
            }
        }
    }

    @SuppressWarnings("restricted")
    private static void loadFromPathOrJar() {
        try {
            System.loadLibrary(LIBRARY);
            // This fails if the file is of release 1.1, or if another copy of this class has loaded it.
            freeWheel(0);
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
                // Files.copy() would replace the file, and lose the permissions that keep it private.
                try (OutputStream out = Files.newOutputStream(copy)) {
                    byte[] buffer = new byte[8192];
                    for (int length; (length = packed.read(buffer)) >= 0; ) {
                        out.write(buffer, 0, length);
                    }
                }
                System.load(copy.toAbsolutePath().toString());
            } finally {
                Files.delete(copy);
            }
        }
    }

    static void check(int result, String attempt) {
        if (result < 0) {
            throw new IllegalStateException("twheel cannot " + attempt + ": " + strerror(result));
        }
    }

    static native String strerror(int error);

    /** Opens a queue that holds one timer, for wakeAt() and sleep(). */
    static native int openQueue(long[] queue);

    static native void closeQueue(long queue);

    static native boolean inKernel(long queue);

    static native int wakeAt(long queue, long deadlineNanos);

    static native int sleep(long queue);

    /** Makes a local wheel with no slots, or returns 0 if there is no memory. */
    static native long newWheel(long nowNanos, long resolutionNanos);

    static native void freeWheel(long wheel);

    /** Makes the slots below that count usable, or returns false if there is no memory. */
    static native boolean reserve(long wheel, int count);

    static native void arm(long wheel, int slot, long deadlineNanos);

    static native void cancel(long wheel, int slot);

    /** Disarms and returns the first slot if it is due, or else returns NO_SLOT. */
    static native int pop(long wheel, long nowNanos);

    /** Cancels a slot, unless that is NO_SLOT. Then returns what pop() would at that time, and leaves it armed. */
    static native int peek(long wheel, int cancelled, long untilNanos);

    /** Returns when to look again. This is cheaper than peek(), but may be early. */
    static native long next(long wheel, long nowNanos);
}
