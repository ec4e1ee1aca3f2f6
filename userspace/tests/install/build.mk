# SPDX-License-Identifier: MIT

TEST_PACKAGES += groff-base musl-tools
