# SPDX-License-Identifier: MIT

JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
NETTY_JAR ?= /usr/share/java/netty-common.jar
JAVA_PACKAGES := default-jdk-headless libnetty-java
JAVA_DIR := userspace/bindings/java
JAR := $(O)/lib/twheel.jar
JNI := $(O)/lib/libtwheel-jni.so
# Debian's jars name optional ones that may be absent, which is all that -Xlint:path would say.
# -Xlint:options would only call Java 8 old.
JAVA_RELEASE := 8
JAVAC = "$(JAVA_HOME)/bin/javac" --release $(JAVA_RELEASE) -Xlint:all,-path,-options $(if $(WERROR),-Werror)
JAVA_ARCH = $$("$(JAVA_HOME)/bin/java" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *os.arch = //p')
JNI_FLAGS = -isystem "$(JAVA_HOME)/include" -isystem "$(JAVA_HOME)/include/linux"
JAVA_CLASSES := $(O)/java/classes/org/twheel/netty/TwheelTimer.class
JNI_LIBTWHEEL := $(O)/java/native/lib/libtwheel.a
JNI_OBJECT := $(call objects,$(JAVA_DIR)/src/main/c/native.c)

.PHONY: java bench-java lint-java jni-flags
java: ## the Netty timer, as build/lib/twheel.jar
	@scripts/need $(JAVA_PACKAGES)
	@$(SUBMAKE) $(JAR)

$(JAVA_CLASSES): $(wildcard $(JAVA_DIR)/src/main/java/org/twheel/netty/*.java)
	$(Q)rm -rf $(O)/java/classes
	$(Q)mkdir -p $(O)/java/classes
	$(Q)$(JAVAC) -cp $(NETTY_JAR) -d $(O)/java/classes $^

$(JNI_OBJECT): private INCLUDES += $(JNI_FLAGS)
$(JNI_OBJECT): private MODE += -fPIC

# Each class loader loads a copy of the native part, so it needs a libtwheel that takes no static TLS.
$(JNI_LIBTWHEEL): $(LIBTWHEEL)
	$(Q)$(MAKE) -s O=$(O)/java/native CPPFLAGS='$(CPPFLAGS) -DTWHEEL_DYNAMIC_TLS' $@
	$(Q)touch $@

# The library is linked in and hidden, so a jar needs no installed one and clashes with none.
$(JNI): $(JNI_OBJECT) $(JNI_LIBTWHEEL)
	$(Q)$(LINK) -shared -Wl,--exclude-libs,ALL,-z,defs

$(O)/lib/twheel.pom: $(JAVA_DIR)/pom.xml userspace/include/twheel.h
	@mkdir -p $(@D)
	$(Q)sed 's/$${revision}/$(VERSION)/' $< >$@

$(JAR): $(JAVA_CLASSES) $(JNI) $(O)/lib/twheel.pom
	$(Q)install -D -m 644 $(JNI) $(O)/java/classes/META-INF/native/Linux-$(JAVA_ARCH)/$(notdir $(JNI))
	$(Q)install -D -m 644 $(O)/lib/twheel.pom $(O)/java/classes/META-INF/maven/org.twheel/twheel/pom.xml
	$(Q)echo 'Automatic-Module-Name: org.twheel.netty' >$(O)/java/manifest
	$(Q)"$(JAVA_HOME)/bin/jar" -cfm $@ $(O)/java/manifest -C $(O)/java/classes .

$(O)/java/bench/TimerBench.class: private JAVA_RELEASE := 17
$(O)/java/bench/TimerBench.class: $(JAVA_DIR)/src/bench/java/TimerBench.java $(JAR)
	$(Q)$(JAVAC) -cp $(JAR):$(NETTY_JAR) -d $(@D) $<

bench-java: java ## the Netty timer beside HashedWheelTimer
	@$(SUBMAKE) $(O)/java/bench/TimerBench.class
	@"$(JAVA_HOME)/bin/java" -Xms1g -Xmx4g -cp $(JAR):$(NETTY_JAR):$(O)/java/bench TimerBench

# For scripts/lint.
lint-java: $(JAR) $(O)/java/tests/own $(O)/java/bench/TimerBench.class
jni-flags:
	@echo $(JNI_FLAGS)
