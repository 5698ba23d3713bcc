"""The UsersImages protocol."""

from docker.auth import load_config
from docker.errors import DockerException

from slxc.architectures import linux_name
from slxc.backends.docker.build_container import export, image_id, present_image_id, run_build
from slxc.backends.docker.engine import connect, explained
from slxc.backends.docker.images import reference, save_users_image
from slxc.errors import SlxcError


class DockerUsersImages:
    find = staticmethod(present_image_id)
    require = staticmethod(image_id)
    save = staticmethod(save_users_image)
    export = staticmethod(export)
    reference_of = staticmethod(reference)
    run_build = staticmethod(run_build)

    def architecture(self) -> str:
        with explained("describe its host"):
            return linux_name(connect().info()["Architecture"])

    def login_for(self, registry: str) -> tuple[str, str] | None:
        try:
            found = load_config().resolve_authconfig(registry) or {}
        except DockerException as error:
            cure = f"Mend Docker's config.json, or run `docker login {registry}` again."
            raise SlxcError(
                f"cannot read the login for {registry}", details=str(error), cure=cure
            ) from None
        # A credential helper writes the keys with capitals.
        login = {key.lower(): value for key, value in found.items()}
        return (login["username"], login["password"]) if login.get("password") else None
