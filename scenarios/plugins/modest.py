"""A cli_filter plugin that halves a job's time, and has a bug for a job named "bug"."""

from slxc.guest.cli_filter import Plugin, Refusal


class Modest(Plugin):
    def pre_submit(self, options, offset):
        if options["job-name"] == "bug":
            options["no-such-option"] = "1"
        if options["job-name"] == "halve":
            options.time_limit //= 2
            del options["comment"]
        if "contiguous" in options:
            raise Refusal(f"{options.command} takes no --contiguous here")
