"""The `scsim` command: the C command line, with a reader for Parquet."""

import ctypes
import os
import sys

from scsim import _library


def main() -> None:
    arguments = [b"scsim", *map(os.fsencode, sys.argv[1:])]
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*arguments, None)
    hooks = _library.Hooks()
    sys.exit(_library.load().scsim_main(len(arguments), argv, hooks.pointer))


if __name__ == "__main__":
    main()
