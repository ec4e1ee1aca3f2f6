# SPDX-License-Identifier: MIT

JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
NETTY_JAR ?= /usr/share/java/netty-common.jar
JAVA_PACKAGES := default-jdk-headless libnetty-java
JAVA_DIR := userspace/bindings/java
JAR := $(O)/lib/twheel.jar
JNI := $(O)/lib/libtwheel-jni.so
# Debian's jars name optional ones that may be absent, which is all that -Xlint:path would say.
JAVAC = "$(JAVA_HOME)/bin/javac" --release 17 -Xlint:all,-path $(if $(WERROR),-Werror)
JAVA_ARCH = $$("$(JAVA_HOME)/bin/java" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *os.arch = //p')
JNI_FLAGS = -I$(O)/java/include -isystem "$(JAVA_HOME)/include" -isystem "$(JAVA_HOME)/include/linux"
JNI_HEADER := $(O)/java/include/org_twheel_netty_Native.h
JNI_OBJECT := $(call objects,$(JAVA_DIR)/src/main/c/native.c)

.PHONY: java bench-java lint-java jni-flags
java: ## the Netty timer, as build/lib/twheel.jar
	@scripts/need $(JAVA_PACKAGES)
	@$(SUBMAKE) $(JAR)

# It comes with the classes.
$(JNI_HEADER): $(wildcard $(JAVA_DIR)/src/main/java/org/twheel/netty/*.java)
	$(Q)rm -rf $(O)/java/classes $@
	$(Q)$(JAVAC) -cp $(NETTY_JAR) -d $(O)/java/classes -h $(@D) $^

$(JNI_OBJECT): $(JNI_HEADER)
$(JNI_OBJECT): private INCLUDES += $(JNI_FLAGS)
$(JNI_OBJECT): private MODE += -fPIC

# The library is linked in and hidden, so a jar needs no installed one and clashes with none.
$(JNI): $(JNI_OBJECT) $(LIBTWHEEL)
	$(Q)$(LINK) -shared -Wl,--exclude-libs,ALL,-z,defs

$(O)/lib/twheel.pom: $(JAVA_DIR)/pom.xml userspace/include/twheel.h
	@mkdir -p $(@D)
	$(Q)sed 's/$${revision}/$(VERSION)/' $< >$@

$(JAR): $(JNI) $(O)/lib/twheel.pom
	$(Q)install -D -m 644 $(JNI) $(O)/java/classes/META-INF/native/Linux-$(JAVA_ARCH)/$(notdir $(JNI))
	$(Q)install -D -m 644 $(O)/lib/twheel.pom $(O)/java/classes/META-INF/maven/org.twheel/twheel/pom.xml
	$(Q)echo 'Automatic-Module-Name: org.twheel.netty' >$(O)/java/manifest
	$(Q)"$(JAVA_HOME)/bin/jar" -cfm $@ $(O)/java/manifest -C $(O)/java/classes .

$(O)/java/bench/TimerBench.class: $(JAVA_DIR)/src/bench/java/TimerBench.java $(JAR)
	$(Q)$(JAVAC) -cp $(JAR):$(NETTY_JAR) -d $(@D) $<

bench-java: java ## the Netty timer beside HashedWheelTimer
	@$(SUBMAKE) $(O)/java/bench/TimerBench.class
	@"$(JAVA_HOME)/bin/java" -Xms1g -Xmx4g -cp $(JAR):$(NETTY_JAR):$(O)/java/bench TimerBench

# For scripts/lint.
lint-java: $(JAR) $(O)/java/tests/own $(O)/java/bench/TimerBench.class
jni-flags: $(JNI_HEADER)
	@echo $(JNI_FLAGS)
