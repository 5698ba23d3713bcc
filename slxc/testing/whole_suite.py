"""The ini option slxc_env, which does for a run of pytest what `slxc run` does."""

import os
from pathlib import Path

import pytest

from slxc.cluster import up
from slxc.cluster.temporary import Claim, remove_abandoned
from slxc.errors import SlxcError
from slxc.spec import DEFAULT_FILE, load_spec, parse_spec
from slxc.spec.for_suites import for_a_suite, refuse_without_host
from slxc.testing.environment import enter_environment
from slxc.testing.marker import temporary_folders
from slxc.testing.repeats import only_choice
from slxc.testing.run_cluster import variables_for


def start_for(session: pytest.Session) -> None:
    """Before the tests are collected, since some look for sbatch as they are imported."""
    config, patch = session.config, pytest.MonkeyPatch()
    given = config.getoption("--slxc-file")
    file: Path = config.invocation_params.dir / given if given else config.rootpath / DEFAULT_FILE
    backend, slurm = only_choice(config, "--slxc-backend"), only_choice(config, "--slxc-slurm")
    try:
        written = load_spec(
            file if given or file.exists() else os.devnull, backend=backend, slurm=slurm
        )
        refuse_without_host(file)
        spec = for_a_suite(written, config.rootpath)
        remove_abandoned()
        config.add_cleanup((claim := Claim("test")).remove_cluster)
        mounts = [*spec.mounts, {"source": temporary_folders(session).getbasetemp()}]
        keys = dict(spec) | {"name": claim.name, "mounts": mounts}
        cluster = up(parse_spec(keys, config.rootpath, origin="the ini option slxc_env"))
    except SlxcError as error:
        raise pytest.UsageError(str(error)) from None
    config.add_cleanup(patch.undo)
    enter_environment(cluster, patch)
    for name, value in variables_for(cluster, config).items():
        patch.setenv(name, value)
