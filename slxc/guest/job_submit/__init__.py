"""job_submit plugins in Python. A plugin is a module with one subclass of Plugin."""

from slxc.guest.job_submit.description import JobDescription, JobRecord
from slxc.guest.job_submit.plugin import Plugin
from slxc.guest.spank.native import Refusal

__all__ = ["JobDescription", "JobRecord", "Plugin", "Refusal"]
