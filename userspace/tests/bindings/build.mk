# SPDX-License-Identifier: MIT

TEST_PACKAGES += $(JAVA_PACKAGES) junit4 libjarjar-java $(RUST_PACKAGES) git
JAVA_TESTS := $(O)/java/tests
JUNIT_PATH = $(JAR):$(NETTY_JAR):/usr/share/java/junit4.jar
TEST_PROGRAMS += $(JAVA_TESTS)/own $(O)/java/bench/TimerBench.class
# The lint's own build has no use for these.
TEST_PROGRAMS += $(if $(WERROR),,$(JAVA_TESTS)/netty rust-tests)

$(JAVA_TESTS)/own: $(wildcard $(JAVA_DIR)/src/test/java/org/twheel/netty/*.java) $(JAR)
	$(Q)$(JAVAC) -cp $(JUNIT_PATH) -d $(@D) $(filter %.java,$^)
	$(Q)touch $@

$(JAVA_TESTS)/netty: userspace/tests/bindings/netty-test $(JAR)
	$(Q)$< >$(O)/java/HashedWheelTimerTest.java
	$(Q)$(JAVAC) -cp $(JUNIT_PATH) -d $(@D) $(O)/java/HashedWheelTimerTest.java
	$(Q)touch $@

# A guest cannot run cargo on a read-only checkout, so the programs get names that its plan can use.
.PHONY: rust-tests
rust-tests: $(LIBTWHEEL)
	$(Q)userspace/tests/bindings/tokio-util-test >$(TOKIO_UTIL_COPY).new
	$(Q)install -C -m 644 $(TOKIO_UTIL_COPY).new $(TOKIO_UTIL_COPY)
	$(Q)($(CARGO) build -q --features tokio --test '*' --bench '*' \
		--message-format json-render-diagnostics) >$(O)/rust-tests.json
	$(Q)mkdir -p $(O)/tests/rust
	$(Q)sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' $(O)/rust-tests.json | while read -r built; do \
		name=$${built##*/}; ln -f "$$built" "$(O)/tests/rust/$${name%-*}" || exit; done
