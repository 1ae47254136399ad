"""The command in a new process with an empty parse cache: its time, parsing and memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from rel import cli
from rel.parsing.text_parser import TextParser
from tests.bench.harness import peak_gb


def timed_command(*arguments):
    """Gives `seconds`, `parsing` and `peak_gb`."""
    command = [sys.executable, "-m", __name__, *map(str, arguments)]
    with empty_cache():
        started = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - started
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stderr.splitlines()[-1]) | {"seconds": seconds}


@contextmanager
def empty_cache():
    """Downloaded encoders stay where they are."""
    from unittest import mock  # slow to import, and the timed process has no need of it

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    hub = os.environ.get("HF_HOME", str(cache / "huggingface"))
    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch.dict(os.environ, XDG_CACHE_HOME=empty, HF_HOME=hub),
    ):
        yield


def main():
    parse, parsing = TextParser.parse, []

    def timed_parse(*arguments, **named):
        started = time.perf_counter()
        trees = parse(*arguments, **named)
        parsing.append(time.perf_counter() - started)
        return trees

    TextParser.parse = timed_parse
    try:
        sys.exit(cli.main())
    finally:
        print(json.dumps({"parsing": sum(parsing), "peak_gb": peak_gb()}), file=sys.stderr)


if __name__ == "__main__":
    main()
