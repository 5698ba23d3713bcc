"""Logins, from ENROOT_CONFIG_PATH/.credentials."""

import os

from slxc.guest.enroot import EnrootError, files, programs
from slxc.guest.enroot.importing.reference import Reference
from slxc.guest.enroot.settings import Settings

Login = tuple[str, str]


def credentials_file(settings: Settings) -> str:
    return f"{settings['CONFIG_PATH']}/.credentials"


def login_for(reference: Reference, settings: Settings) -> Login | None:
    """None means anonymous."""
    entries = parse(files.read(credentials_file(settings)))
    user = reference.user or next((name for host, name, _ in entries if host == reference.host), "")
    if not user:
        return None
    passwords = {host: password for host, name, password in reversed(entries) if name == user}
    password = passwords.get(reference.host)
    # For enroot the password belongs under the token service's name, which may be another.
    if passwords.keys() - {reference.host}:
        password = passwords.get(_token_host(reference, settings), password)
    if password is None:
        return user, _ask(user, reference, settings)
    if password.startswith("$"):
        password = settings.expand(password, credentials_file(settings))
    return user, password


def parse(text: str) -> list[tuple[str, str, str]]:
    """The host, login and password of each `machine HOST login USER password SECRET` line."""
    entries = []
    for line in text.removeprefix("\ufeff").splitlines():
        words = line.split(None, 5)
        if len(words) == 6 and words[:6:2] == ["machine", "login", "password"]:
            # A shell expansion takes the rest of its line.
            secret = words[5].strip() if words[5].startswith("$") else words[5].split()[0]
            entries.append((words[1], words[3], secret.strip('"') if secret[0] == '"' else secret))
    return entries


def _token_host(reference: Reference, settings: Settings) -> str:
    url = f"{'http' if settings['ALLOW_HTTP'] else 'https'}://{reference.registry}/v2/"
    curl = [
        "curl",
        "--disable",
        "--silent",
        "--head",
        "--max-time",
        settings["CONNECT_TIMEOUT"],
        url,
    ]
    realm = programs.capture(curl, settings.environ)[1].lower().partition('realm="')[2]
    return realm.partition('"')[0].partition("://")[2].replace(":", "/").partition("/")[0]


def _ask(user: str, reference: Reference, settings: Settings) -> str:
    if "SLURM_JOB_UID" in settings.environ or not os.isatty(0):
        raise EnrootError(
            f"No password for {user} at {reference.host}. Add to {credentials_file(settings)}:\n"
            f"machine {reference.host} login {user} password PASSWORD"
        )
    from getpass import getpass

    return getpass(f"Enter host password for user '{user}':")
