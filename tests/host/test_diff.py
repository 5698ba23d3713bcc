"""What `up` would do, found without an engine."""

import random
from dataclasses import replace

import pytest
from model_cluster import ModelCluster
from wanted import wanted_for

from slxc.nodes.volumes import is_on_volume
from slxc.reconcile import diff, losses_of, steps_of, warnings_of
from slxc.reconcile.actions.daemons import AwaitDaemons
from slxc.spec import parse_spec
from slxc.spec.hostlist import expand
from slxc.state.observed import Job

NO_ANSWER = "any job that the change touches, since Slurm cannot be asked"


class Site:
    """A folder with a few sources, and a cluster that follows the keys which it is given."""

    def __init__(self, folder):
        self.folder, self.cluster = folder, ModelCluster()
        (folder / "data").mkdir()
        for name in ("one", "two"):
            (folder / name).write_text(name)

    def plan(self, **keys):
        spec = parse_spec(keys, self.folder, origin="the test")
        self.wanted = wanted_for(spec, self.cluster.record)
        return diff(self.wanted, self.cluster.observe(self.wanted))

    def up(self, **keys):
        for action in self.plan(**keys):
            self.cluster.perform(action, self.wanted)
        return self.cluster

    def steps(self, **keys):
        return steps_of(self.plan(**keys))

    def losses(self, **keys):
        return losses_of(self.plan(**keys))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def file_at(target, source="one"):
    return {"source": source, "target": target}


def test_new_cluster_is_added_at_once_and_then_needs_nothing(site):
    assert site.steps() == ["add cn[1-2],ctl"]
    site.up()
    assert site.plan() == []


def test_new_node_comes_after_slurm_has_heard_of_it(site):
    site.up()
    assert site.steps(nodes=[{"names": "cn[1-3]", "gpus": 2}]) == [
        "update /etc/slurm/slurm.conf, /etc/slurm/gres.conf, /etc/hosts, /etc/slxc/neighbours "
        "on cn[1-2],ctl",
        "reconfigure Slurm",
        "add cn3",
    ]


@pytest.mark.parametrize(
    ("slurm", "conf"), [({"version": "22.05"}, {"KillWait": 7}), ({}, {"SlurmdPort": 7000})]
)
def test_daemons_restart_where_a_reconfigure_would_not_do(site, slurm, conf):
    site.up(slurm=slurm)
    assert site.steps(slurm=slurm | {"conf": conf})[1:] == [
        "restart slurmctld on ctl",
        "restart slurmd on cn[1-2]",
    ]


def test_only_the_daemon_that_reads_a_file_restarts(site):
    site.up()
    assert site.steps(registry={"logins": {"ada": "secret"}})[1:] == ["restart registry on ctl"]


def test_disconnected_node_is_reconnected_and_not_replaced(site):
    site.up().nodes["ctl"].is_connected = False
    assert (site.steps(), site.losses()) == (["reconnect ctl"], [])


def test_node_that_cannot_be_inspected_is_replaced_only_with_a_question(site):
    site.up().nodes["cn2"].is_broken = True
    assert site.steps() == ["replace cn2"]
    assert site.losses() == [
        "whatever is on cn2 outside the volumes, since it cannot be inspected: it is broken"
    ]


@pytest.mark.parametrize("has_volume", [True, False])
def test_lost_controller_is_reported_with_what_went(site, has_volume):
    keys = {"services": {"accounting": True}}
    cluster = site.up(**keys)
    if not has_volume:
        cluster.remove_data_volume("ctl")
    del cluster.nodes["ctl"]
    actions = site.plan(**keys)
    assert (steps_of(actions), losses_of(actions)) == (["add ctl"], [])
    gone = "the queue and the job history, the registry's images, the accounting database"
    assert warnings_of(actions)[0].startswith("The engine no longer has ctl.")
    assert warnings_of(actions)[1:] == ([] if has_volume else [f"With ctl went {gone}."])


def test_node_that_a_killed_up_never_made_is_not_reported_as_lost(site):
    site.up()
    actions = site.plan(nodes=[{"names": "cn[1-3]", "gpus": 2}])
    for action in actions[:-3]:
        site.cluster.perform(action, site.wanted)
    again = site.plan(nodes=[{"names": "cn[1-3]", "gpus": 2}])
    assert (steps_of(again)[-1], warnings_of(again)) == ("add cn3", [])


def test_data_that_a_new_controller_cannot_use_is_named(site):
    site.up(services={"accounting": True})
    assert site.losses(services={"accounting": True, "ssh": True}) == []
    assert site.losses() == ["the accounting database"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("24.11", "22.05", "since Slurm cannot be downgraded from 24.11 to 22.05"),
        (
            "22.05",
            "24.11",
            "since Slurm cannot go from 22.05 to 24.11 in one step. "
            "Between them are 23.02, 23.11, 24.05. Upgrade to 23.11 first",
        ),
    ],
)
def test_release_that_cannot_read_the_data_starts_afresh_after_a_question(site, old, new, reason):
    site.up(services={"accounting": True}, slurm={"version": old})
    assert site.losses(services={"accounting": True}, slurm={"version": new}) == [
        f"the accounting database, {reason}",
        f"the queue and the job history, {reason}",
    ]


UPGRADED = {"services": {"accounting": {"own_node": True}}, "slurm": {"version": "26.05"}}


def test_upgrade_goes_in_slurms_order_and_keeps_the_data(site):
    before = site.up(services=UPGRADED["services"]).possessions()
    assert site.losses(**UPGRADED) == []
    assert site.steps(**UPGRADED) == [
        "keep a copy of the accounting database",
        "keep a copy of the queue and the job history",
        "replace db",
        "upgrade slurmdbd with its database from 24.11 to 26.05 on db",
        "replace ctl",
        "upgrade slurmctld from 24.11 to 26.05 on ctl",
        "replace cn[1-2]",
        "upgrade slurmd from 24.11 to 26.05 on cn[1-2]",
    ]
    kinds = [type(each).__name__ for each in site.plan(**UPGRADED)]
    order = [each for each in kinds if each in ("Replace", "AwaitDaemons")]
    assert order[:5] == ["Replace", "AwaitDaemons", "Replace", "AwaitDaemons", "Replace"]
    assert site.up(**UPGRADED).possessions() == before
    assert sorted(site.cluster.data) == ["accounting-26.05", "queue-26.05", "registry"]


def test_upgrade_spares_the_jobs_of_nodes_that_keep_their_release(site):
    site.up(nodes=[{"names": "cn1"}, {"names": "cn2"}]).jobs = JOBS[:1]
    old = [{"names": "cn1", "slurm": {"version": "24.11"}}, {"names": "cn2"}]
    assert site.losses(slurm={"version": "26.05"}, nodes=old) == []
    assert site.losses(slurm={"version": "26.05"}, nodes=[old[1] | {"names": "cn[1-2]"}]) == [
        "job 1 of user1"
    ]


@pytest.mark.parametrize("release", ["24.11", "26.05"])
def test_upgrade_that_is_cut_short_anywhere_can_go_on_or_back(tmp_path, release):
    for count in range(1, 20):
        (folder := tmp_path / str(count)).mkdir()
        site = Site(folder)
        before = site.up(services=UPGRADED["services"]).possessions()
        for action in site.plan(**UPGRADED)[:-1][:count]:
            site.cluster.perform(action, site.wanted)
        site.up(**UPGRADED | {"slurm": {"version": release}})
        assert {*site.cluster.data.values()} == before
        assert sorted(site.cluster.data) == [
            f"accounting-{release}",
            f"queue-{release}",
            "registry",
        ]


def test_copies_stay_until_each_new_slurmd_answers(site):
    site.up()
    *_, awaited, _, finish = site.plan(slurm={"version": "26.05"})
    assert (awaited, finish.kept) == (AwaitDaemons(("cn1", "cn2")), {"queue": "queue-26.05"})


def test_database_that_comes_back_during_an_upgrade_is_not_removed_at_its_end(site):
    site.up(services={"accounting": True})
    for services in ({"accounting": True}, {}):
        for action in site.plan(services=services, slurm={"version": "26.05"})[:-1]:
            site.cluster.perform(action, site.wanted)
    assert (
        "accounting-26.05" in site.up(services={"accounting": True}, slurm=UPGRADED["slurm"]).data
    )


@pytest.mark.parametrize(("release", "is_lost"), [("24.11", False), ("24.05", True)])
def test_upgrade_names_a_joined_cluster_that_it_leaves_behind(site, release, is_lost):
    site.up(services=UPGRADED["services"])
    site.plan(**UPGRADED)
    observed = replace(site.cluster.observe(site.wanted), joiners={"west": release})
    cost = "the use of slurmdbd by west, whose Slurm 24.05 does not work with 26.05"
    assert losses_of(diff(site.wanted, observed)) == [cost] * is_lost


def test_going_back_asks_about_what_the_new_release_has_added(site):
    site.up()
    for action in site.plan(slurm={"version": "26.05"})[:-1]:
        site.cluster.perform(action, site.wanted)
    assert site.losses() == ["what Slurm 26.05 has added to the queue and the job history"]


def test_data_stays_when_its_role_moves_and_is_named_when_it_goes(site):
    site.up(services={"accounting": True, "mail": True})
    apart = {"accounting": {"own_node": True}, "mail": True, "login": True, "ssh": True}
    assert site.losses(services=apart, controller={"backup": True}) == []
    site.up(services=apart)
    assert site.losses(services=apart | {"accounting": False}) == ["the accounting database"]


@pytest.mark.parametrize(
    ("accounting", "cost"),
    [
        (False, "the accounts and the job history of west"),
        (True, "the QOS short in west too"),
        ({"qos": [{"name": "short"}], "own_node": True}, "the use of slurmdbd by west"),
    ],
)
def test_change_names_what_it_costs_a_cluster_that_has_joined(site, accounting, cost):
    site.up(services={"accounting": {"qos": [{"name": "short"}]}})
    site.plan(services={"accounting": accounting})
    observed = replace(site.cluster.observe(site.wanted), joiners={"west": "24.11"})
    assert any(each.startswith(cost) for each in losses_of(diff(site.wanted, observed)))


def test_database_that_stays_is_updated_before_a_new_controller_is_awaited(site):
    keys = {"services": {"accounting": {"own_node": True}}}
    site.up(**keys)
    keys |= {"slurm": {"conf": {"AccountingStorageTRES": "license/a"}}}
    keys["services"]["login"] = True
    kinds = [type(each).__name__ for each in site.plan(**keys)]
    assert kinds.index("StartDaemons") < kinds.index("AwaitDaemons")


ACCOUNTS = {"qos": [{"name": "short"}], "accounts": [{"name": "lab", "users": ["ada", "user1"]}]}
BUSY = {
    "users": [{"name": "ada"}],
    "partitions": [{"name": "main"}, {"name": "extra"}],
    "services": {"accounting": ACCOUNTS},
    "nodes": [{"names": "cn1"}, {"names": "cn2"}],
}
JOB = Job("", "user1", frozenset({"main"}), account="users", qos="normal")
JOBS = [
    replace(JOB, id="1", nodes=frozenset({"cn1"})),
    replace(JOB, id="2", required_nodes=frozenset({"cn2"})),
    replace(JOB, id="3", user="ada", account="lab"),
    replace(JOB, id="4", partitions=frozenset({"extra"}), is_batch=False),
    replace(JOB, id="5", partitions=frozenset({"extra", "main"}), qos="short"),
]


@pytest.mark.parametrize(
    ("keys", "lost"),
    [
        ({"env": {"A": "b"}}, ""),
        ({"nodes": [{"names": "cn1", "cpus": 2}, {"names": "cn2", "cpus": 2}]}, "1"),
        ({"nodes": [{"names": "cn1"}]}, "2"),
        ({"users": [{"name": "ada", "uid": 2000}]}, "3"),
        ({"services": {"accounting": {"qos": ACCOUNTS["qos"]}}}, "3"),
        ({"partitions": [{"name": "main"}]}, "4"),
        ({"controller": {"capabilities": ["IPC_LOCK"]}}, "4"),
        ({"services": {"accounting": {"accounts": ACCOUNTS["accounts"]}}}, "5"),
        ({"slurm": {"conf": {"SelectType": "select/linear"}}}, "12345"),
    ],
)
def test_only_jobs_that_a_change_ends_are_named(site, keys, lost):
    cluster = site.up(**BUSY)
    cluster.jobs = JOBS
    ended = [job.id for each in site.plan(**BUSY | keys) for job in getattr(each, "jobs", ())]
    assert "".join(sorted(ended)) == lost
    cluster.nodes["ctl"].state = "stopped"
    assert (NO_ANSWER in site.losses(**BUSY | keys)) == bool(lost)


def test_accounts_and_qos_that_leave_the_file_are_named(site):
    site.up(**BUSY)
    assert site.losses(**BUSY | {"services": {"accounting": True}}) == [
        "the account lab, with its settings and usage",
        "the QOS short, with its settings and usage",
    ]


def test_file_on_the_volume_of_a_node_that_comes_back_is_not_overwritten_unasked(site):
    files = [file_at("/local/f")]
    site.up(files=files)
    site.up(files=files, nodes=[{"names": "cn1", "gpus": 2}])
    assert site.losses(files=files) == ["any edits to /local/f on cn2"]


PATHS = ["/etc/motd", "/local/f", "/shared/f"]
CHOICES = {
    "nodes": [
        [{"names": names, **more}]
        for names in ("cn1", "cn[1-2]", "cn[2-3]")
        for more in ({}, {"gpus": 1}, {"cpus": 2})
    ],
    "files": [[], *([file_at(path, source)] for path in PATHS for source in ("one", "two"))],
    "services": [
        {},
        {"accounting": True},
        {"ssh": True},
        {"login": True, "mail": True},
        {"accounting": {"own_node": True}},
    ],
    "controller": [{}, {"backup": True}],
    "slurm": [{}, {"conf": {"KillWait": 7}}, {"version": "22.05"}, {"version": "25.05"}],
    "users": [[], [{"name": "ada"}]],
    "mounts": [[], [{"source": "data", "target": "/data"}]],
    "setup": [[], ["one"], ["two", "one"]],
}


def live_a_little(cluster, seeded):
    """What users, jobs and accidents do to a cluster between two `up`s."""
    started = [name for name, node in cluster.nodes.items() if node.state != "new"]
    for name in seeded.sample(started, min(2, len(started))):
        node = cluster.nodes[name]
        match seeded.choice(["write"] * 4 + ["job", "stop", "freeze", "cut", "break", "lose"]):
            case "write":
                cluster.write(name, seeded.choice([*PATHS, "/opt/mine"]))
            case "job" if name.startswith("cn") and len(cluster.jobs) < 4:
                job = Job(str(seeded.getrandbits(32)), "user1", frozenset({"batch"}))
                cluster.jobs.append(replace(job, nodes=frozenset({name})))
            case "stop" | "freeze" as how:
                node.state = {"stop": "stopped", "freeze": "frozen"}[how]
            case "cut":
                node.is_connected = False
            case "break":
                node.is_broken = True
            case "lose":
                del cluster.nodes[name]
    running = {name for name, node in cluster.nodes.items() if node.state != "new"}
    cluster.jobs = [job for job in cluster.jobs if job.nodes <= running]


def is_listed(possession, losses):
    words, node = possession
    if words.startswith("job"):
        return any(words in line or line == NO_ANSWER for line in losses)
    if words.startswith("the "):
        return any(words in line for line in losses)
    return any(
        f"whatever is on {node} " in line
        or (
            (words in line or (line.startswith("any files") and not is_on_volume(words)))
            and (not node or node in expand(line.rpartition(" on ")[2]))
        )
        for line in losses
    )


@pytest.mark.parametrize("seed", range(12))
def test_actions_finish_the_work_and_drop_nothing_that_they_do_not_list(site, seed):
    seeded, keys, cluster = random.Random(seed), {}, site.cluster
    site.up()
    if seed % 2:
        cluster.remove_data_volume("ctl")
    for _ in range(15):
        live_a_little(cluster, seeded)
        keys |= {key: seeded.choice(CHOICES[key]) for key in seeded.sample(list(CHOICES), 2)}
        actions = site.plan(**keys)
        is_killed = seeded.random() < 0.3
        for action in actions[: seeded.randint(0, len(actions)) if is_killed else None]:
            before = cluster.possessions()
            cluster.perform(action, site.wanted)
            for dropped in before - cluster.possessions():
                assert is_listed(dropped, list(action.losses())), (dropped, action)
        assert is_killed or site.plan(**keys) == []
