// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Linked into twheel.ko only when the suites are built, so that they test the real thing. */
#include <linux/export.h>

#include "core/ops/ops.h"
#include "placement.h"
#include "fair.h"

EXPORT_SYMBOL_GPL(twheel_wheel_bytes);
EXPORT_SYMBOL_GPL(twheel_wheel_init);
EXPORT_SYMBOL_GPL(twheel_wheel_next_slot);
EXPORT_SYMBOL_GPL(twheel_wheel_list_emptied);
EXPORT_SYMBOL_GPL(twheel_wheel_end_drain);
EXPORT_SYMBOL_GPL(twheel_stripes_init);
EXPORT_SYMBOL_GPL(twheel_index_init);
EXPORT_SYMBOL_GPL(twheel_index_reserve);
EXPORT_SYMBOL_GPL(twheel_index_clear);
EXPORT_SYMBOL_GPL(twheel_wheelset_run);
EXPORT_SYMBOL_GPL(twheel_placement_open);
EXPORT_SYMBOL_GPL(twheel_placement_close);
EXPORT_SYMBOL_GPL(twheel_queue_configure);
EXPORT_SYMBOL_GPL(twheel_queue_info);
EXPORT_SYMBOL_GPL(twheel_queue_read);
EXPORT_SYMBOL_GPL(twheel_queue_take);
EXPORT_SYMBOL_GPL(twheel_queue_get);
EXPORT_SYMBOL_GPL(twheel_keyed_submit);
EXPORT_SYMBOL_GPL(twheel_queue_list);
EXPORT_SYMBOL_GPL(twheel_table_setup);
EXPORT_SYMBOL_GPL(twheel_table_reserve);
EXPORT_SYMBOL_GPL(twheel_table_flush);
EXPORT_SYMBOL_GPL(twheel_fair_init);
EXPORT_SYMBOL_GPL(twheel_fair_requeue);
EXPORT_SYMBOL_GPL(twheel_fair_next);
EXPORT_SYMBOL_GPL(twheel_fair_pick);
