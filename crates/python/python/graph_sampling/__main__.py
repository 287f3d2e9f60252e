"""The `graph-sampling` command, which `python -m graph_sampling` runs too."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would only note Ctrl-C, and act on it when the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
