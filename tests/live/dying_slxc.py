"""slxc's command line, which kills itself with SIGKILL part of the way.

usage: dying_slxc.py STEP DELAY ARGUMENT...

A step is a request that may change an engine, or a line of an image build. Counting those, and not
seconds, makes a point the same on any machine. The delay lets a request arrive first.
"""

import os
import signal
import sys
import threading
from itertools import count

import requests

from slxc.cli import main
from slxc.cli.output import Shown

last_step, delay = int(sys.argv.pop(1)), float(sys.argv.pop(1))
steps = count(1)
send, detail = requests.Session.send, Shown.detail


def step():
    if next(steps) == last_step:
        threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL]).start()


def counted_send(session, request, **options):
    if request.method != "GET":
        step()
    return send(session, request, **options)


def counted_detail(progress, text):
    if text.startswith("I: "):
        step()
    detail(progress, text)


requests.Session.send, Shown.detail = counted_send, counted_detail
try:
    main()
finally:
    print(f"there were only {next(steps) - 1} steps", file=sys.stderr)
    os._exit(0)
