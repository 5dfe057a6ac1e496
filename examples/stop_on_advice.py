#!/usr/bin/env python3
"""stop_on_advice.py [HTTP RESULTS] says when the next series has enough data, or too much damage."""
import sys

import braggd

series = braggd.Client(*sys.argv[1:]).expect()
print("listening", flush=True)
if advice := series.advice_to_stop():
    print("close the shutter:", advice.text)
