#!/bin/sh
# Runs pytest for Meson, to which exit code 77 means that the suite was skipped.
pytest=$SCSIM_BUILD/python-test/bin/pytest
if [ ! -x "$pytest" ]; then
    echo "skipped: the tests in Python need the environment that tools/test sets up"
    echo "tests: 0 passed, 0 failed, 1 skipped"
    exit 77
fi
exec "$pytest" -q "$@"
