"""Stretches the hooks' time limits, so that a busy machine changes no result. A test about one limit sets that one."""

import shlex
import sys

from cully.local import time_limits

REAL = {name: seconds for name, seconds in vars(time_limits).items() if name.endswith("_SECONDS")}
STRETCHED = {name: seconds * 40 for name, seconds in REAL.items()}

_PYTHON = """#!/bin/sh
limits={limits}
for argument; do
    shift
    case $argument in "import sys; "*"from cully."*)
        argument="${{argument%%from cully.*}}$limits; from cully.${{argument#*from cully.}}" ;;
    esac
    set -- "$@" "$argument"
done
exec {python} "$@"
"""


_SLEEP_ON_PIPES = "import time; time.sleep = lambda s, real=time.sleep: open(s).read() if type(s) is str else real(s); "


def statement(limits):
    """A limit that the program sleeps through may be a named pipe's path. It runs out when that is written to."""
    pipes = _SLEEP_ON_PIPES if any(isinstance(limit, str) for limit in limits.values()) else ""
    return f"{pipes}from cully.local import time_limits; vars(time_limits).update({limits!r})"


def write_python(path, limits):
    """This Python, except that it sets `limits` in a launcher's program before the program imports Cully."""
    path.write_text(_PYTHON.format(limits=shlex.quote(statement(limits)), python=shlex.quote(sys.executable)))
    path.chmod(0o755)
