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

test_a_table_that_cannot_be_opened_is_explained() {
	TWHEEL_BACKEND=module says_twice "cannot open a table: TWHEEL_BACKEND must be" build/lib/twheel.jar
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
		sed -sn '/^```java$/,/^```$/{s/^```java/{/; s/^```/}/; p}' README.md docs/java.md
		echo '}}'
	} >"$work/Examples.java"
	timeout 120 java -ea -cp "build/lib/twheel.jar:$netty" "$work/Examples.java" | grep 'was not paid'
}

test_the_benchmark_runs() {
	java -cp "build/lib/twheel.jar:$netty:build/java/bench" TimerBench 1 >"$work/table"
	[[ $(grep -cE '^\| .* \| [0-9,]+ \| [0-9,]+ \|$' "$work/table") == 11 ]]
}

test_the_newest_jdk_of_conda_forge() {
	local root=$cache/jdk-newest
	if [[ ! -x $root/lib/jvm/bin/java || ${TWHEEL_REFRESH:-} ]]; then
		command -v micromamba >/dev/null || skip "micromamba is not installed"
		micromamba create -q -y -p "$root" --override-channels -c conda-forge 'openjdk>=25'
	fi
	PATH=$root/lib/jvm/bin:$PATH
	java -version 2>&1 | sed -n '1s/^/# /p'
	userspace/tests/bindings/junit process own netty -testExecutionOnTime 2>&1 | tee "$work/results"
	grep -E '^ok - java (2[5-9]|[3-9][0-9]),' "$work/results" >/dev/null
	fails grep -E '^WARNING: .*(restricted|org\.twheel)' "$work/results"
}

run_tests "$@"
