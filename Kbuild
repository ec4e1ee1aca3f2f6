# SPDX-License-Identifier: GPL-2.0-only OR MIT

obj-m += twheel.o
twheel-y := $(addprefix kmod/, main.o dev.o stats.o cpu.o cells.o quota.o pages.o trace.o)
twheel-y += $(addprefix kmod/core/, submit.o collect.o call.o queue.o base.o pool.o index.o wheel.o)

ccflags-y += -I$(src)/uapi -I$(src)/kmod -include $(src)/kmod/compat.h
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# Stable series take backports, so ask the headers and not the version. See kmod/compat.h.
twheel-has = $(shell grep -qsE '$(2)' $(srctree)/include/linux/$(1) && echo -D$(3))
twheel-probes := $(call twheel-has,hrtimer.h,void hrtimer_setup\b,TWHEEL_HAS_HRTIMER_SETUP) \
	$(call twheel-has,mm.h,void vm_flags_set\b,TWHEEL_HAS_VM_FLAGS_SET) \
	$(call twheel-has,eventfd.h,eventfd_signal.struct eventfd_ctx .ctx. __u64,TWHEEL_HAS_EVENTFD_COUNT)
ccflags-y += $(twheel-probes)

ifneq ($(TWHEEL_GCOV),)
GCOV_PROFILE := y
endif

# TWHEEL_KUNIT=1 adds the suites, on a kernel that has KUnit.
ifneq ($(and $(TWHEEL_KUNIT),$(CONFIG_KUNIT)),)
obj-m += twheel_kunit.o
twheel_kunit-y := $(addprefix kunit/, ticks_test.o wheel_test.o index_test.o queue_test.o)
twheel-y += kunit/exports.o
endif
