"""pyxis's SPANK callbacks. srun loads nothing beyond this and the options."""

from __future__ import annotations

from slxc.guest.pyxis import VERSION, carried
from slxc.guest.pyxis.config import Config
from slxc.guest.pyxis.options import FLAGS, UNCHECKED, WITH_ARGUMENT, Options
from slxc.guest.spank import OnDemand, Plugin, Spank

TYPE_CHECKING = False
if TYPE_CHECKING:
    from slxc.guest.pyxis.step import ContainerStep


class Pyxis(Plugin):
    on_demand = OnDemand(
        variables=["PYXIS_CONTAINER_*"],
        args=["sbatch_support=[!1ty]*"],
        preload=["slxc.guest.pyxis.runtime_path", "slxc.guest.pyxis.step"],
        unchecked=UNCHECKED,
    )

    def __init__(self) -> None:
        self._options = Options()
        self._is_offered = False
        self._step: ContainerStep | None = None

    def init(self, spank: Spank) -> None:
        if spank.context == "slurmd":
            _start_slurmd(spank)
        elif spank.context != "allocator" or Config(spank.args).sbatch_support:
            self._offer_options(spank)

    def init_post_opt(self, spank: Spank) -> None:
        if not self._is_offered:
            return
        self._options.add_environment(spank.environ())
        if spank.context != "remote":
            for option in self._options.ignored():
                spank.error(
                    f"ignoring {option} "
                    "because neither --container-image nor --container-name is set"
                )
            if self._options.wants_container:
                carried.send(spank)
        elif self._options.wants_container:
            from slxc.guest.pyxis.runtime_path import prepare_for_step

            self._config = Config(spank.args)
            self._carried = carried.receive(spank)
            prepare_for_step(spank, self._config, self._carried)

    def user_init(self, spank: Spank) -> None:
        if self._options.wants_container:
            from slxc.guest.pyxis.request import Request
            from slxc.guest.pyxis.step import ContainerStep

            request = Request(spank, self._options, self._config, self._carried)
            self._step = ContainerStep(spank, request)

    def task_init(self, spank: Spank) -> None:
        if self._step:
            self._step.enter(spank)

    def task_exit(self, spank: Spank) -> None:
        if self._step:
            self._step.task_ended(spank)

    def exit(self, spank: Spank) -> None:
        if self._step:
            self._step.all_killed(spank)

    def job_epilog(self, spank: Spank) -> None:
        if (config := Config(spank.args)).container_scope == "job":
            from slxc.guest.pyxis.epilog import remove_containers_of_job

            remove_containers_of_job(spank, config)

    def _offer_options(self, spank: Spank) -> None:
        def offer_value(name: str, argument: str, help: str) -> None:
            spank.add_option(
                f"container-{name}",
                f"[pyxis] {help}",
                lambda value: self._options.set_value(name, value),
                argument=argument,
            )

        def offer_flag(flag: str, help: str) -> None:
            spank.add_option(flag, f"[pyxis] {help}", lambda _: self._options.set_flag(flag))

        for name, (argument, help) in WITH_ARGUMENT.items():
            offer_value(name, argument, help)
        for flag, (_, _, help) in FLAGS.items():
            offer_flag(flag, help)
        self._is_offered = True


def _start_slurmd(spank: Spank) -> None:
    from slxc.guest.pyxis.runtime_path import make_runtime_path

    spank.info(f"version v{VERSION}")
    config = Config(spank.args)
    for notice in config.notices:
        spank.info(notice)
    make_runtime_path(config.runtime_path)
