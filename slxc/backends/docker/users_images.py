"""The UsersImages protocol."""

from slxc.backends.docker.build_container import image_id, present_image_id, run_build
from slxc.backends.docker.images import save_users_image


class DockerUsersImages:
    find = staticmethod(present_image_id)
    require = staticmethod(image_id)
    save = staticmethod(save_users_image)
    run_build = staticmethod(run_build)
