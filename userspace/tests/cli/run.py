#!/usr/bin/python3 -B
# SPDX-License-Identifier: MIT
"""usage: run.py SUITE...   Runs the test_ functions of each SUITE.py beside this file."""

import importlib
import sys
import traceback
from unittest import SkipTest

failed = False
for suite in sys.argv[1:]:
    for name, test in vars(importlib.import_module(suite)).items():
        if not name.startswith("test_"):
            continue
        title = f"twheel_{suite}_{name[5:]}"
        try:
            test()
            print(f"ok - {title}", flush=True)
        except SkipTest as why:
            print(f"ok - {title} # SKIP {why}", flush=True)
        except Exception:
            failed = True
            print("# " + traceback.format_exc()[-2000:].replace("\n", "\n# "))
            print(f"not ok - {title}", flush=True)
sys.exit(failed)
