"""The stored bundle, and ways to harm a bundle."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from geosdk import Bundle

# Made by geosdk 0.1.0 from ``kb_samples.WORLD``, a café, an extract and an index of 13 unit vectors. Never make it
# again: it stands for the bundles that users have.
FORMAT_1 = Path(__file__).parent / "stored" / "bundle-1"
_KILL = """
import os, sys
def kill_at(event, arguments):
    if event == {event!r} and {text!r} in str(arguments[0]):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill_at)
"""


def stored_copy(folder):
    return Bundle(shutil.copytree(FORMAT_1, folder))


@contextmanager
def flipped(path, offset=None, bits=0xFF):
    """By default, the middle byte. The file must be no link to another bundle's."""
    offset = path.stat().st_size // 2 if offset is None else offset

    def flip():
        with path.open("r+b") as file:
            file.seek(offset)
            (byte,) = file.read(1)
            file.seek(offset)
            file.write(bytes([byte ^ bits]))

    flip()
    try:
        yield
    finally:
        flip()


def run_until_killed(event, text, script, *arguments):
    """SIGKILL a script just before the first audit event whose first argument holds ``text``."""
    command = [sys.executable, "-c", _KILL.format(event=event, text=text) + script, *arguments]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode == -signal.SIGKILL, done.stderr


def strays(bundle):
    """What lies in the folder though no manifest names it."""
    opened = bundle.open()
    named = {part.folder for part in opened.manifest.parts.values()}
    opened.close()
    own = {"manifest.json", "manifest.spare.json", ".geosdk.lock"}
    return {path.name for path in bundle.path.iterdir()} - named - own
