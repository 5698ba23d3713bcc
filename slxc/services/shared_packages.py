"""Accounting, slurmrestd and SSH share one image, so that turning on a second builds nothing."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

SERVICE_PACKAGES = (
    "slurmdbd",
    "mariadb-server",
    "slurmrestd",
    "slurm-wlm-jwt-plugin",
    "openssh-server",
)
_TO_BUILD_SLURM = ("libmariadb-dev", "libjwt-dev", "libhttp-parser-dev")


def shared_packages(spec: "ClusterSpec") -> set[str]:
    return {*SERVICE_PACKAGES, *(_TO_BUILD_SLURM if spec.slurm.source else ())}
