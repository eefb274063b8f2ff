"""The `calibo` command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # A study's `python3` should be this environment's, even if it has not been activated.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    # Python would handle Ctrl-C only after the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main([os.path.abspath(sys.argv[0]), *sys.argv[1:]])
