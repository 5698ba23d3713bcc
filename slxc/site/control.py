"""The site's controllers, database host, login nodes and ways of logging in."""

import re
from collections.abc import Collection

from slxc.site.draft import Draft, Place
from slxc.site.folder import SiteFolder
from slxc.site.releases import drop_if_lacking
from slxc.site.syntax import Row, Setting, rows_of
from slxc.spec.basics import BACKUP, CONTROLLER, DATABASE, LOGIN
from slxc.spec.releases import release_named

NO_FEDERATION = (
    "one folder describes one cluster of a federation. Convert each, and then set `join` and "
    "`federation` under [services.accounting]"
)
_CONTROLLER_KEYS = ("slurmctldhost", "controlmachine", "backupcontroller")
_ADDRESS_KEYS = ("controladdr", "backupaddr", "slurmctldaddr")


def add_control_plane(settings: list[Setting], draft: Draft) -> list[Setting]:
    """Returns the settings that it has not dealt with."""
    last = {each.key.lower(): each for each in settings}
    done = {*_CONTROLLER_KEYS, "clustername", "federationparameters"}
    _add_controllers(settings, draft)
    if name := last.get("clustername"):
        if re.fullmatch(r"\w[\w.-]{0,39}", name.value, re.ASCII):
            draft.section("slurm", "conf")["ClusterName"] = name.value
        else:
            reason = "a cluster's name has up to 40 letters, digits, _, . and -"
            draft.dropped(name.place, name.key, reason)
    if federation := last.get("federationparameters"):
        draft.add_outcome("Left to you", federation.place, federation.key, NO_FEDERATION)

    storage = last.get("accountingstoragetype")
    if storage and not storage.value.lower().endswith("none"):
        done.add("accountingstoragetype")
        accounting = draft.section("services", "accounting")
        draft.changed(storage.place, str(storage), "the cluster starts a database of its own")
        if (host := last.get("accountingstoragehost")) and not _is_controller(host, settings):
            done.add("accountingstoragehost")
            accounting["own_node"] = True
            draft.changed(host.place, host.key, f"the database has a node of its own, {DATABASE}")

    if (auth := last.get("authtype")) and auth.value.lower() in ("auth/slurm", "slurm"):
        done |= {"authtype", "credtype"}
        if not drop_if_lacking("AuthType=auth/slurm", auth.place, draft):
            draft.section("slurm")["auth"] = "slurm"
            draft.changed(auth.place, str(auth), "the cluster makes a slurm.key of its own")
    parameters = last.get("slurmctldparameters")
    if parameters and "enable_configless" in map(str.lower, parameters.items):
        draft.section("slurm")["configless"] = True
    return [each for each in settings if each.key.lower() not in done]


def add_login(rows: list[Row], outside: Collection[str], place: Place, draft: Draft) -> None:
    """slurm.conf only hints at login nodes. `outside` has the nodes that are in no partition."""
    submitting = (row.get("allocnodes") for row in rows_of(rows, "partitionname"))
    if limit := next((each for each in submitting if each and each.value.upper() != "ALL"), None):
        place, reason = limit.place, "the site submits jobs on nodes of their own"
    elif any(re.search("login|submit", each, re.IGNORECASE) for each in outside):
        reason = "the site has login nodes"
    elif draft.table.get("controller", {}).get("backup"):
        reason = f"users must be able to work while {CONTROLLER} is down"
    else:
        return
    if draft.section("slurm").get("configless") and not release_named(draft.release).has_sackd:
        reason = f"without slurm.conf it needs sackd, which Slurm {draft.release} does not have yet"
        draft.dropped(place, "the login node", reason)
    else:
        draft.section("services")["login"] = True
        draft.changed(place, f"the cluster has a node {LOGIN}", reason)


def add_logins_of_users(folder: SiteFolder, draft: Draft) -> None:
    """These files only show that the site has a service, and nothing of them is copied."""
    for path in folder.files:
        place = Place(folder.name(path))
        is_of_ldap = path.name in ("sssd.conf", "nslcd.conf")
        if is_of_ldap and release_named(draft.release).packaged_in == "forky":
            draft.dropped(
                place, path.name, f"the Debian that has Slurm {draft.release} has no sssd"
            )
        elif is_of_ldap:
            draft.section("services")["ldap"] = True
            draft.changed(place, path.name, "users come from the cluster's own LDAP server")
        elif path.parent.name == "pam.d" and re.search(
            r"(?m)^[^#\n]*\bpam_slurm_adopt\.so", folder.start_of(path)
        ):
            _add_adoption(place, draft)
        else:
            continue
        folder.mark_used(path)


def _add_adoption(place: Place, draft: Draft) -> None:
    if draft.is_full_size:
        draft.dropped(place, "pam_slurm_adopt", "ssh cannot reach nodes that share a container")
    else:
        draft.section("services", "ssh")["adopt"] = True
        draft.changed(place, "pam_slurm_adopt", "slxc's own PAM settings load it")


def control_nodes(draft: Draft) -> set[str]:
    services = draft.table.get("services", {})
    optional = {
        BACKUP: draft.table.get("controller", {}).get("backup"),
        DATABASE: services.get("accounting", {}).get("own_node"),
        LOGIN: services.get("login"),
    }
    return {CONTROLLER, *filter(optional.get, optional)}


def _add_controllers(settings: list[Setting], draft: Draft) -> None:
    hosts: dict[str, Setting] = {}
    for key in _CONTROLLER_KEYS:
        for setting in (each for each in settings if each.key.lower() == key):
            for item in setting.items:
                hosts.setdefault(_short(item.partition("(")[0]), setting)
    for index, (host, setting) in enumerate(hosts.items()):
        if index > 1:
            draft.dropped(setting.place, f"{setting.key}={host}", "a cluster has one backup")
            continue
        subject = f"{setting.key}={host} is {(CONTROLLER, BACKUP)[index]}"
        draft.changed(setting.place, subject, "the cluster has its own controllers")
        if index:
            draft.section("controller")["backup"] = True


def _is_controller(host: Setting, settings: list[Setting]) -> bool:
    keys = _CONTROLLER_KEYS + _ADDRESS_KEYS
    text = ",".join(each.value for each in settings if each.key.lower() in keys)
    known = {"localhost", "127.0.0.1", "::1", *map(_short, re.findall(r"[^,()\s]+", text))}
    return _short(host.value) in known


def _short(host: str) -> str:
    return host if re.fullmatch(r"[0-9.]+", host) else host.partition(".")[0].lower()
