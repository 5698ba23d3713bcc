"""What each key of cluster.toml means, for the JSON schema and docs/reference.md.

They are not in the model, which every `up` loads.
"""

MEANINGS = {
    "format": "The version of this file's format",
    "name": "Up to 40 lower-case letters, digits, `-` and `_`",
    "backend": 'What runs the nodes. `"lxd"` also means Incus',
    "internet": "`false` gives nodes no route out, as do `--offline` and `SLXC_OFFLINE=1`",
    "base_image": "An apt-based Docker image to build the node image on",
    "packages": "More of Debian's packages for the node image",
    "shared_path": (
        "A folder that all hosts already share at this path. It then holds `/home` and `/shared`"
    ),
    "env": "Variables for every login, and so for jobs. Values are not expanded",
    "slurm": "Which Slurm runs, and its settings",
    "slurm.version": (
        '`"22.05"`, `"24.11"` or `"26.05"`. With `base_image` the default is `"any"`: the one '
        "that its sources have"
    ),
    "slurm.source": "A source tree to build in place of `version`",
    "slurm.configure": "More words for the source's configure script",
    "slurm.conf": "Laid over slurm.conf. A list repeats a key, and `false` removes it",
    "cgroup": "Slurm's use of cgroups",
    "cgroup.conf": "Laid over cgroup.conf",
    "nodes": "Groups of like compute nodes. Without any, there is one with two GPUs in each node",
    "nodes.names": "A hostlist. A cluster has at most 256 compute nodes",
    "nodes.cpus": "What Slurm advertises. It may exceed the host's",
    "nodes.memory": (
        'What Slurm advertises. Units are binary, in any spelling (`"2g"`, `"2GB"`, `"2 GiB"`), '
        "and a bare number is MiB"
    ),
    "nodes.gpus": "Simulated GPUs in each node: their number, or a table",
    "nodes.gpus.count": "Up to 32",
    "nodes.gpus.model": "Their type in Slurm",
    "nodes.gpus.type": "Their type in Slurm, where case counts. By default the model in lower case",
    "nodes.gpus.memory": "What nvidia-smi reports",
    "nodes.host_gpus": "The host's real GPUs, by index or UUID, in place of `gpus`",
    "nodes.gpu_driver": (
        "`false` keeps the devices, and leaves out nvidia-smi and the driver's libraries"
    ),
    "nodes.gpu_toolkit": "`false` leaves out nvidia-container-cli and Docker's `--gpus`",
    "nodes.docker": "Runs a Docker engine in each of these nodes",
    "nodes.features": "What `--constraint` can ask for",
    "nodes.gres": 'Counted resources other than GPUs, such as `"scratch:100G"`',
    "nodes.conf": "The other words of the group's line in slurm.conf, such as `Weight`",
    "nodes.capabilities": 'Linux capabilities beyond those of every node, such as `"IPC_LOCK"`',
    "nodes.hosts": (
        'Where the nodes run, dealt out in turn: `"local"`, Docker contexts or addresses, or '
        "members of an LXD cluster"
    ),
    "pyxis": "The plugin that gives srun its `--container-*` options",
    "pyxis.source": (
        '`"builtin"`, `"none"`, a copy of the built-in one\'s folder, or NVIDIA\'s spank_pyxis.so '
        "or .deb"
    ),
    "pyxis.conf": (
        'Its arguments in plugstack.conf. A switch may also be `0`, `1`, `"yes"` or `"no"`'
    ),
    "pyxis.conf.runtime_path": "Scratch space that only root can write. By default `/run/pyxis`",
    "pyxis.conf.execute_entrypoint": (
        "The default for `--container-entrypoint`, which is otherwise off"
    ),
    "pyxis.conf.container_scope": (
        'With `"job"`, a named container ends with its job. By default it stays'
    ),
    "pyxis.conf.sbatch_support": "Offers the options in sbatch and salloc. On by default",
    "pyxis.conf.remap_root": "Old key: the default for `--container-remap-root`",
    "pyxis.conf.epilog": 'Old key: `true` is `container_scope = "job"`',
    "pyxis.conf.use_enroot_load": "Imports with no intermediate squashfs",
    "pyxis.conf.use_squashfuse": (
        "Runs an unnamed, unsaved container from its squashfs without unpacking it"
    ),
    "pyxis.conf.importer": "The path in nodes of a program that fetches images",
    "enroot": "The container runtime",
    "enroot.source": (
        '`"builtin"`, or NVIDIA\'s build: a .deb, a folder of them, or an installed tree'
    ),
    "enroot.version": "A release of NVIDIA's enroot to download, in place of `source`",
    "enroot.conf": (
        "Laid over enroot.conf. `true` is `y`; `false` turns a switch off and removes any other key"
    ),
    "registry": "The cluster's own image registry, `registry.test`",
    "registry.aliases": (
        "Other registries' names that lead to it. By default Docker Hub's when offline, and else "
        "none"
    ),
    "registry.logins": "Each login with its password. Every pull then needs one",
    "services": "What runs besides Slurm",
    "services.htcondor": "An HTCondor pool on the nodes that have `docker = true`",
    "services.htcondor.wrapper": "What HTCondor runs in place of `docker`",
    "services.htcondor.wrapper.source": '`"builtin"`, or the site\'s own program',
    "services.htcondor.conf": "More settings for every node of the pool",
    "services.accounting": "slurmdbd on MariaDB, with every user in the account `users`",
    "services.accounting.accounts": (
        "More accounts. A user's default one is the first that lists them"
    ),
    "services.accounting.accounts.name": "The account's name",
    "services.accounting.accounts.parent": '`"root"`, or an account above this one in the file',
    "services.accounting.accounts.users": "Its members. By default all users",
    "services.accounting.accounts.qos": (
        "Those that it may use, with its default one first. By default all"
    ),
    "services.accounting.accounts.conf": "sacctmgr's settings for it, such as `GrpTRES`",
    "services.accounting.qos": "Qualities of service, besides `normal`",
    "services.accounting.qos.name": "The name that `--qos` takes",
    "services.accounting.qos.conf": "sacctmgr's settings for it, such as `MaxWall`",
    "services.slurmrestd": "Slurm's REST API, with JWT",
    "services.ssh": "An SSH server on `ctl`",
    "services.mpi": "Open MPI with PMIx, on nodes and in a sample image",
    "ready": "The first job, which `up` runs before it calls the cluster ready",
    "ready.enabled": "`false` skips that job",
    "ready.options": 'Words for its srun, such as `"--partition=debug"`',
    "plugins": "Your own plugins, loaded in this order",
    "plugins.source": "A `.py`, `.c` or `.lua` file, or a folder to build",
    "plugins.type": "The last two are written in C or Lua",
    "plugins.args": "A SPANK plugin's words in plugstack.conf",
    "plugins.required": (
        "`false` makes a SPANK plugin `optional`: its failures are shown, and the step goes on"
    ),
    "plugins.build": (
        "A shell command, run in a copy of the source's folder. By default `make`, or `cc` for a "
        "C file"
    ),
    "plugins.output": "The library that the build leaves. A folder or a `build` needs it",
    "files": "A site's own files, copied into nodes before any daemon starts",
    "files.nodes": "A hostlist, which may include `ctl`. By default all",
    "files.source": "A file or folder",
    "files.target": "Its absolute path in nodes",
    "controller": "The node `ctl`",
    "controller.capabilities": "Linux capabilities beyond those of every node",
    "partitions": "In place of the one partition, `batch`",
    "partitions.name": "The name that `--partition` takes",
    "partitions.nodes": "A hostlist. By default all compute nodes",
    "partitions.default": "Makes it the default partition, which is otherwise the first",
    "partitions.conf": "The other words of its line in slurm.conf, such as `MaxTime`",
    "users": "They join `user1`, `user2` and `user3`, or replace the one of their name",
    "users.name": "The login name",
    "users.uid": "From 1000 to 60000. By default the next free one",
    "users.group": "The primary group, which is made if need be",
    "users.groups": "Further groups, likewise",
    "users.sudo": "Whether the user has sudo",
    "mounts": "Folders of the host that nodes see live",
    "mounts.nodes": "A hostlist, which may include `ctl`. By default all",
    "mounts.source": "A folder",
    "mounts.target": "Its absolute path in nodes. By default the same as on the host",
    "mounts.readonly": "Keeps nodes from writing to it",
    "setup": 'Scripts that run once before the first job. One may be a bare path: `setup = "x.sh"`',
    "setup.nodes": "A hostlist, which may include `ctl`. By default all",
    "setup.source": "The script. One with no `#!` line is for `bash -e`",
    "setup.user": "Who runs it",
    "host": "Shares your user, project and Python, for `slxc env`. `host = true` is enough",
    "host.project": "The folder to mount, writable, at its own path",
    "host.python": (
        "The interpreter to mount. By default that of your active or the project's environment"
    ),
}
