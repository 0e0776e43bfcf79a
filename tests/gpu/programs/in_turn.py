"""in_turn.py LOCK SCRIPT ARGS...: imports PyTorch beside other processes, then runs the script in its turn."""

import fcntl
import os
import runpy
import sys

import torch  # noqa: F401

fcntl.flock(os.open(sys.argv[1], os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX)  # held until the process ends
sys.argv = sys.argv[2:]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
