# SPDX-License-Identifier: GPL-2.0-only OR MIT

# Outside a kernel tree, Kconfig is not read. TWHEEL_KUNIT=1 adds the suites, if the kernel has KUnit.
ifneq ($(KBUILD_EXTMOD),)
CONFIG_TWHEEL := m
CONFIG_TWHEEL_KUNIT_TEST := $(and $(TWHEEL_KUNIT),$(CONFIG_KUNIT),m)
endif

obj-$(CONFIG_TWHEEL) += twheel.o
twheel-y := $(addprefix kmod/, main.o dev.o stats.o placement.o tenant.o cpu.o fair.o \
	mmap.o pages.o trace.o)
twheel-y += $(addprefix kmod/core/, wheel.o wheelset.o storage/index.o \
	queue/queue.o queue/request.o queue/collect.o \
	keyed/submit.o keyed/expiry.o keyed/read.o keyed/list.o keyed/move.o keyed/memory.o \
	table/table.o table/inbox.o table/entries.o \
	ops/control.o ops/expire.o ops/read.o ops/list.o ops/due.o)

# Not $(src): before Linux 6.10, that can be relative to another directory.
twheel-top := $(dir $(lastword $(MAKEFILE_LIST)))
ccflags-y += -I$(twheel-top)uapi -I$(twheel-top)kmod -include $(twheel-top)kmod/compat.h
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# Stable series take backports, so ask the headers and not the version. See kmod/compat.h.
twheel-has = $(shell grep -qsE '$(2)' $(srctree)/include/linux/$(1) && echo -D$(3))
twheel-probes := $(call twheel-has,hrtimer.h,void hrtimer_setup\b,TWHEEL_HAS_HRTIMER_SETUP) \
	$(call twheel-has,uio.h,void iov_iter_ubuf\b,TWHEEL_HAS_IOV_ITER_UBUF) \
	$(call twheel-has,sched/isolation.h,HK_TYPE_TIMER,TWHEEL_HAS_HK_TYPE) \
	$(call twheel-has,mm.h,void vm_flags_set\b,TWHEEL_HAS_VM_FLAGS_SET) \
	$(call twheel-has,eventfd.h,eventfd_signal.struct eventfd_ctx .ctx. __u64,TWHEEL_HAS_EVENTFD_COUNT)
twheel-probes += $(shell grep -qsw int_active_memcg $(objtree)/Module.symvers && echo -DTWHEEL_HAS_ACTIVE_MEMCG)
ccflags-y += $(twheel-probes)

ifneq ($(TWHEEL_GCOV),)
GCOV_PROFILE := y
endif

obj-$(CONFIG_TWHEEL_KUNIT_TEST) += twheel_kunit.o
twheel_kunit-y := $(addprefix kunit/, ticks_test.o wheel_test.o index_test.o queue_test.o \
	memory_test.o table_test.o fair_test.o)
twheel-$(CONFIG_TWHEEL_KUNIT_TEST:m=y) += kunit/exports.o
