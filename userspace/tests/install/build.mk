# SPDX-License-Identifier: MIT

TEST_PACKAGES += cmake groff-base musl-tools
