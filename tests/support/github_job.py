"""Runs the steps of action.yml as GitHub's runner would. A folder stands in for its cache."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {each["id"]: each for each in ACTION["runs"]["steps"]}


class Job:
    def __init__(self, folder: Path, caches: Path, action: Path = ROOT) -> None:
        self.workspace, self.temp = folder / "work space", folder / "runner temp"
        self._folder, self._caches, self._action = folder, caches, action
        for each in (self.workspace, self.temp, caches):
            each.mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {
            "GITHUB_WORKSPACE": str(self.workspace),
            "RUNNER_TEMP": str(self.temp),
        }
        self.context: dict[str, str] = {}
        self.log = ""

    def use(self, inputs: dict[str, str], *only: str) -> bool:
        """Whether each step passed. `only` names steps, for a test that needs just those."""
        assert inputs.keys() <= ACTION["inputs"].keys()
        for name, declared in ACTION["inputs"].items():
            self.context[f"inputs.{name}"] = inputs.get(name, declared["default"])
        return all(self._step(STEPS[each]) for each in only or STEPS)

    def run(self, script: str, **env: str) -> subprocess.CompletedProcess[str]:
        """A step in a new shell. Only the runner's files carry anything to the next one."""
        files = {name: self._folder / name for name in ("GITHUB_ENV", "GITHUB_PATH")}
        files["GITHUB_OUTPUT"] = self._folder / "GITHUB_OUTPUT"
        for each in files.values():
            each.write_text("")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=self.workspace,
            env=self.env | env | {name: str(path) for name, path in files.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=1800,
        )
        self.log += done.stdout + done.stderr
        self.env |= _pairs(files["GITHUB_ENV"])
        for each in files["GITHUB_PATH"].read_text().splitlines():
            self.env["PATH"] = f"{each}:{self.env['PATH']}"
        return done

    def _step(self, step: dict) -> bool:
        if condition := step.get("if"):
            name, value = re.fullmatch(r"(\S+) != '(.*)'", condition).groups()
            if self.context[name] == value:
                return True
        if "run" in step:
            env = {name: self._expanded(value) for name, value in step["env"].items()}
            script = self._expanded(step["run"])
            if self.run(script, GITHUB_ACTION_PATH=str(self._action), **env).returncode:
                return False
            outputs = _pairs(self._folder / "GITHUB_OUTPUT")
        else:
            outputs = self._cache(step["uses"].partition("@")[0], **step["with"])
        self.context |= {f"steps.{step['id']}.outputs.{k}": v for k, v in outputs.items()}
        return True

    def _cache(self, action: str, key: str, path: str) -> dict[str, str]:
        entry, file = self._caches / self._expanded(key), self._expanded(path)
        if action == "actions/cache/save":
            os.link(file, entry)  # which fails for a key that exists, as GitHub does
            return {}
        assert action == "actions/cache/restore"
        if entry.exists():
            shutil.copy(entry, file)
        return {"cache-hit": "true" if entry.exists() else ""}

    def _expanded(self, text: str) -> str:
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: self.context[found[1]], text)


def _pairs(file: Path) -> dict[str, str]:
    return dict(line.split("=", 1) for line in file.read_text().splitlines())
