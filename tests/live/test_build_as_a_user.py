"""Most users build images without root, in a namespace of their subordinate ids."""

import os

from slxc import ClusterSpec
from slxc.archive import Entry, pack
from slxc.imaging import layers_of
from slxc.imaging.host import run_script
from slxc.imaging.in_engine import named_recipes
from slxc.imaging.layers import SCRIPTS
from slxc.layered import flattened
from slxc.progress import Progress

# The ids are lent in a mount namespace of the test's own.
AS_NOBODY = """
echo nobody:3000000:65536 >$TMPDIR/ids
chmod 644 $TMPDIR/ids
for file in /etc/subuid /etc/subgid; do mount --bind $TMPDIR/ids $file; done
exec setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
"""
PROBE = b"""#!/bin/bash -e
test -c /dev/null && test -e /proc/self/status && install -o 42 /dev/null /owned
stat -c '%u' /owned /etc/passwd >&$OUTPUTS"""


def test_layers_script_has_devices_and_ids(tmp_path):
    debian = layers_of(named_recipes(["node"], ClusterSpec())[0], Progress())[0].path
    (given := tmp_path / "given.tar").write_bytes(pack([Entry("/probe", PROBE, mode=0o755)]).read())
    script = ["bash", "-c", (SCRIPTS / "in-root").read_text(), "in-root", "trixie", "/probe"]
    command = script if os.geteuid() else ["unshare", "-m", "sh", "-ec", AS_NOBODY, "sh", *script]
    said, output = [], tmp_path / "output"
    assert run_script(command, flattened([debian, given]), [output], said.append), said
    assert output.read_text() == "42\n0\n"
