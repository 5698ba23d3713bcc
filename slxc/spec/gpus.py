"""A node's simulated GPUs."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from slxc.spec.mig import Board, board_for
from slxc.spec.short_forms import short_form
from slxc.spec.tables import Table
from slxc.spec.values import Mebibytes

MAX_GPUS = 32
DEFAULT_DRIVER = "570.124.06"


def _type(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}", text):
        raise ValueError(f'{text!r} cannot be a type in Slurm. Write one short word: "h100"')
    if re.fullmatch(r"[0-9]+[kmgtp]?", text.lower()):
        raise ValueError(f'Slurm would read {text!r} as a count. Start it with a letter: "rtx4090"')
    return text


def _type_or_false(value: object) -> str | Literal[False] | None:
    if value is None or value is False:
        return value
    if not isinstance(value, str):
        raise ValueError('must be a word in quotes, such as "H100", or false for no type')
    return _type(value)


def _driver(version: object) -> str:
    if not isinstance(version, str) or not re.fullmatch(
        r"[4-9][0-9]{2}(\.[0-9]{1,3}){1,2}", version
    ):
        raise ValueError(f'must be a whole version in quotes, such as "{DEFAULT_DRIVER}"')
    return version


class Gpus(Table):
    """Simulated ones."""

    count: int = Field(
        default=1,
        ge=0,
        le=MAX_GPUS,
        strict=True,
        description="The number of GPUs in each node, up to 32",
    )
    model: Annotated[str, AfterValidator(_type), AfterValidator(str.lower)] = Field(
        default="a100",
        description="The GPUs' model, which is also their type in Slurm unless you give `type`",
    )
    memory: Mebibytes = Field(
        default=40 << 10,
        description="The memory that nvidia-smi reports for each GPU. With `mig`, it follows "
        "from the profiles",
        json_schema_extra={"default": "40G"},
    )
    type: Annotated[
        str | Literal[False] | None,
        PlainValidator(_type_or_false),
        WithJsonSchema({"anyOf": [{"type": "string"}, {"const": False}]}),
    ] = Field(
        default=None,
        description="The GPUs' type in Slurm, where letter case counts. By default it is the "
        "model in lower case. With `false` they have no type. For MIG instances, it is put "
        "before the profile",
    )
    mig: tuple[str, ...] = Field(
        default=(),
        description="The profiles of the MIG instances into which each GPU is divided, such as "
        '`"1g.10gb"`',
    )
    driver: Annotated[str, PlainValidator(_driver), WithJsonSchema({"type": "string"})] = Field(
        default=DEFAULT_DRIVER,
        description="The version of the node's driver, from which that of CUDA follows",
    )

    @field_validator("mig")
    @classmethod
    def _fits_the_model(cls, profiles: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        profiles = tuple(each.strip().lower() for each in profiles)
        if profiles and "model" in info.data:
            board_for(info.data["model"], profiles)
        return profiles

    @model_validator(mode="after")
    def _has_that_memory(self) -> Self:
        if self.mig and "memory" in self.model_fields_set:
            board_for(self.model, self.mig, self.memory)
        return self

    @property
    def board(self) -> Board | None:
        """With MIG, the version of the model that has those profiles."""
        memory = self.memory if "memory" in self.model_fields_set else None
        return board_for(self.model, self.mig, memory) if self.mig else None


def _count_or_table(value: object) -> object:
    if isinstance(value, Mapping | Gpus):
        return value
    if type(value) is not int or not 0 <= value <= MAX_GPUS:
        raise ValueError(
            f"must be a number up to {MAX_GPUS} without quotes, or a table such as "
            '{ count = 2, model = "h100" }. Real ones go in host_gpus'
        )
    return {"count": value}


def _one_kind_or_several(value: object) -> Gpus | tuple[Gpus, ...]:
    """Here, since the errors of a union would name each of its members."""
    if not isinstance(value, list | tuple):
        _check_driver([only := Gpus.model_validate(_count_or_table(value))])
        return only
    if not all(isinstance(each, Mapping | Gpus) for each in value):
        raise ValueError('must list tables, such as [{ model = "t4" }]. Real ones go in host_gpus')
    kinds = TypeAdapter(tuple[Gpus, ...]).validate_python(value)
    if (total := sum(each.count for each in kinds)) > MAX_GPUS:
        raise ValueError(f"has {total} GPUs, and the limit is {MAX_GPUS}")
    _check_driver(kinds)
    if len({each.type is False for each in kinds if each.count}) > 1:
        raise ValueError("has GPUs with a type and without, which Slurm refuses. Give each a type")
    return kinds


def _check_driver(kinds: Sequence[Gpus]) -> None:
    drivers = sorted({each.driver for each in kinds if "driver" in each.model_fields_set})
    if len(drivers) > 1:
        raise ValueError(f"has the drivers {' and '.join(drivers)}, and a node has one")
    is_old = drivers and tuple(map(int, drivers[0].split("."))) < (470, 42)
    if is_old and any(each.mig for each in kinds):  # earlier ones give instances no UUIDs
        raise ValueError("MIG needs the driver 470.42.01 or a later one")


GpusOfNode = Annotated[
    Gpus | tuple[Gpus, ...],
    BeforeValidator(_one_kind_or_several),
    short_form({"type": "integer", "minimum": 0, "maximum": MAX_GPUS}),
]
