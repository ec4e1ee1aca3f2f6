#!/bin/bash
# SPDX-License-Identifier: MIT
# The jar, as a user meets it.
. scripts/common.sh
. userspace/tests/support/harness.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
netty=/usr/share/java/netty-common.jar

# Tries twice, and prints what went wrong.
cat >"$work/Twice.java" <<'JAVA'
class Twice {
    public static void main(String[] arguments) {
        for (int i = 0; i < 2; i++) {
            try {
                System.out.println(new org.twheel.netty.TwheelTimer().stop());
            } catch (UnsatisfiedLinkError | IllegalStateException e) {
                System.out.println(e);
            }
        }
    }
}
JAVA

# says_twice PATTERN JAR [OPTION...]
says_twice() {
	[[ -e $work/Twice.class ]] || javac -cp "build/lib/twheel.jar:$netty" "$work/Twice.java"
	java -Xcheck:jni -cp "$work:$2:$netty" "${@:3}" Twice | tee "$work/said"
	[[ $(grep -c -- "$1" "$work/said") == 2 ]]
}

test_the_jar_is_all_that_is_needed_and_leaves_no_file() {
	mkdir "$work/tmp"
	says_twice '^\[\]$' build/lib/twheel.jar -Djava.io.tmpdir="$work/tmp"
	rmdir "$work/tmp"
}

test_a_missing_native_part_is_explained_and_can_be_supplied() {
	mkdir "$work/bare"
	cp -r build/java/classes/org "$work/bare"
	says_twice 'UnsatisfiedLinkError.*libtwheel-jni.so.*java.library.path' "$work/bare"
	grep 'FileNotFoundException: /META-INF/native/Linux-' "$work/said"
	says_twice '^\[\]$' "$work/bare" -Djava.library.path=build/lib
	says_twice "From the jar.*$work/none" build/lib/twheel.jar -Djava.io.tmpdir="$work/none"
}

test_a_queue_that_cannot_be_opened_is_explained() {
	TWHEEL_BACKEND=module says_twice "cannot open a queue: TWHEEL_BACKEND must be" build/lib/twheel.jar
}

# on_both SCENARIO [OPTION...]: Netty's timer is the control.
on_both() {
	for subject in netty twheel; do
		timeout -s KILL 300 java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 "${@:2}" \
			-cp "${scenario_path:-build/lib/twheel.jar:build/java/tests:$netty}" \
			"${scenario_package:-org.twheel.netty}.Scenario" $subject "$1"
	done
}

# The serial collector would leave a little room.
small_heap=(-Xmx16m -XX:-UseSerialGC -XX:+UseG1GC)

test_no_task_is_lost_while_the_heap_is_full() {
	on_both full-heap "${small_heap[@]}"
	on_both full-heap-at-first "${small_heap[@]}"
}

test_the_thread_goes_on_when_ppoll_fails() {
	cc -shared -fPIC -o "$work/fail.so" -x c - <<-'C'
		#include <dlfcn.h>
		#include <errno.h>
		int ppoll(void *fds, long count, void *timeout, void *mask)
		{
			static int calls;
			__typeof__(ppoll) *real = dlsym((void *)-1, "ppoll");

			if (++calls < 2 || calls > 6)
				return real(fds, count, timeout, mask);
			errno = ENOMEM;
			return -1;
		}
	C
	TWHEEL_BACKEND=process LD_PRELOAD=$work/fail.so on_both several 2>&1 | tee "$work/said"
	[[ $(grep -c 'cannot wait for its queue: Cannot allocate memory' "$work/said") == 1 ]]
}

# The options keep the JVM's own reservations from depending on the machine's size.
test_four_timers_fit_in_4_gib_of_address_space() {
	ulimit -v $((4 << 20))
	MALLOC_ARENA_MAX=2 on_both four -Xmx256m
}

test_the_memory_of_a_peak_comes_back() {
	on_both peak -Xmx256m
}

test_an_application_can_be_redeployed_many_times() {
	on_both redeploy
}

test_a_timer_that_was_never_started_leaves_nothing_at_a_redeploy() {
	on_both redeploy-unused
}

test_a_fat_jar_may_relocate_the_packages() {
	mkdir "$work/fat"
	(cd "$work/fat" && jar -xf "$netty" && jar -xf "$top/build/lib/twheel.jar")
	cp build/java/tests/org/twheel/netty/Scenario*.class "$work/fat/org/twheel/netty"
	jar -cMf "$work/fat.jar" -C "$work/fat" .
	printf 'rule %s.** my_app.shaded.@0\n' org.twheel io.netty >"$work/rules"
	java -jar /usr/share/java/jarjar.jar process "$work/rules" "$work/fat.jar" "$work/shaded.jar"
	jar -tf "$work/shaded.jar" | fails grep '^org/twheel/.*class'
	scenario_path=$work/shaded.jar scenario_package=my_app.shaded.org.twheel.netty on_both one -Xcheck:jni
}

test_the_pom_has_the_version() {
	grep -F "<version>$(sed -n 's/^#define TWHEEL_VERSION "\(.*\)"/\1/p' userspace/include/twheel.h)<" \
		build/lib/twheel.pom
	jar -tf build/lib/twheel.jar | grep -x META-INF/maven/org.twheel/twheel/pom.xml
}

test_the_examples_in_the_docs_run() {
	{
		echo 'import io.netty.util.*; import org.twheel.netty.*; import java.util.concurrent.*;'
		echo 'class Examples { public static void main(String[] arguments) throws Exception {'
		# shellcheck disable=SC2016
		sed -sn '/^```java$/,/^```$/{s/^```java/{/; s/^```/}/; p}' docs/java.md
		echo '}}'
	} >"$work/Examples.java"
	timeout 120 java -ea -cp "build/lib/twheel.jar:$netty" "$work/Examples.java" | grep 'was not paid'
}

test_the_benchmark_runs() {
	java -cp "build/lib/twheel.jar:$netty:build/java/bench" TimerBench 1 >"$work/table"
	[[ $(grep -cE '^\| .* \| [0-9,]+ \| [0-9,]+ \|$' "$work/table") == 13 ]]
}

# on_jdk NAME SPECIFICATION: runs the tests on that JDK of conda-forge, which then stays on the PATH.
on_jdk() {
	local root=$cache/jdk-$1
	if [[ ! -x $root/bin/java || ${TWHEEL_REFRESH:-} ]]; then
		command -v micromamba >/dev/null || skip "micromamba is not installed"
		micromamba create -q -y -p "$root" --override-channels -c conda-forge "$2"
	fi
	PATH=$root/bin:$PATH
	java -version 2>&1 | sed -n '1s/^/# /p'
	userspace/tests/bindings/junit process own netty -testExecutionOnTime 2>&1 | tee "$work/results"
	on_both redeploy
	on_both full-heap "${small_heap[@]}"
}

test_the_oldest_jdk_of_conda_forge() {
	on_jdk 8 openjdk=8
	grep '^ok - java 1\.8,' "$work/results" >/dev/null
}

test_the_newest_jdk_of_conda_forge() {
	on_jdk newest 'openjdk>=25'
	grep -E '^ok - java (2[5-9]|[3-9][0-9]),' "$work/results" >/dev/null
	fails grep -E '^WARNING: .*(restricted|org\.twheel)' "$work/results"
}

run_tests "$@"
