/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* /dev/twheel. */
#ifndef TWHEEL_DEV_H
#define TWHEEL_DEV_H

int twheel_dev_init(void);
void twheel_dev_exit(void);

#endif
