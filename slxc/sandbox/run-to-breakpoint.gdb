# Follows a slurmstepd and all that it forks until one of them reaches the function in
# $SLXC_FUNCTION, and lets the others go.
set confirm off
set pagination off
set breakpoint pending on
set print inferior-events off
set print thread-events off
set detach-on-fork off
set schedule-multiple on
handle all nostop noprint pass
handle SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT stop print
python
import os
import re


class InUsersCode(gdb.Breakpoint):
    def stop(self):
        """slxc's shims and proxies have functions of the same names."""
        library = gdb.solib_name(gdb.selected_frame().pc()) or ""
        return not re.match("/usr/local/lib/slurm/spank_", library) or bool(gdb.selected_frame().find_sal().symtab)


def quietly(command):
    gdb.execute(command, to_string=True)


def live_inferiors():
    return [each.num for each in gdb.inferiors() if each.pid]


stops = []
gdb.events.stop.connect(stops.append)
InUsersCode(os.environ["SLXC_FUNCTION"])
while live_inferiors() and not any(type(each) is not gdb.StopEvent for each in stops):
    quietly(f"inferior {live_inferiors()[0]}")
    quietly("continue")
if not live_inferiors():
    print(f"The step ended without a call of {os.environ['SLXC_FUNCTION']}.")
    gdb.execute("quit 1")
for other in set(live_inferiors()) - {gdb.selected_inferior().num}:
    quietly(f"detach inferiors {other}")
quietly("set detach-on-fork on")
quietly("set schedule-multiple off")
end
