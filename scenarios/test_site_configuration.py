"""A site's own files, as it would write them."""

import re

import pytest


def site_file(source, target, **more):
    return {"source": f"sites/{source}", "target": target, **more}


@pytest.mark.differs("pyxis")  # which now rejects remap_root=
@pytest.mark.cluster(
    files=[site_file("setup-2020", "/etc")],
    slurm={"conf": {"Prolog": "/etc/slurm/prolog.sh", "Epilog": "/etc/slurm/epilog.sh"}},
)
class TestSetupOf2020:
    def test_each_setting_has_its_effect(self, crun, make_image):
        image = make_image(Env=["PYTORCH_VERSION=2"], Entrypoint=["false"])
        script = (
            "id -u; touch /writable; ls /root/.bashrc /dev/fuse 2>/dev/null || :; echo $MASTER_ADDR"
        )
        assert crun(script, container_image=image).stdout == "0\ncn1\n"
        assert crun("id -u", no_container_remap_root=True).stdout == "1001\n"

    def test_paths_are_made_for_each_user_and_removed(self, cluster, sh, image, name):
        for user, uid in [("user1", 1001), ("user3", 1003)]:
            with cluster.salloc(nodelist="cn1", user=user) as job:
                job.srun(["true"], container_image=image, container_name=name)
                sh(f"test -d /tmp/enroot-data/user-{uid}/pyxis_{name}", "cn1", user=user)
            sh(f"test ! -e /tmp/enroot-data/user-{uid}", "cn1")

    def test_saved_image_follows_the_squash_options(self, crun, sh, name):
        crun("true", container_save=name)
        assert "Inodes are uncompressed" in sh(f"unsquashfs -stat {name}").stdout

    def test_old_key_draws_a_notice(self, cluster):
        assert "remap_root= works here" in cluster.node("cn1").log("slurmd")


@pytest.mark.cluster(files=[site_file("hooks", "/etc/enroot")])
class TestEnrootFolders:
    def test_hooks_mounts_variables_and_drop_ins(self, crun):
        script = "echo $SITE_USER, $SITE_NAME; cat /early/seen; ls /late /projects"
        result = crun(script, container_remap_root=True)
        assert result.stdout.split() == [
            *("user1,", "northern", "lab", "SITE_NAME=northern", "lab"),
            *("/late:", "images", "/projects:", "1001"),
        ]
        assert crun("echo $SITE_NAME", env={"SITE_CITY": "south"}).stdout == "southern lab\n"

    def test_drop_in_does_not_override_the_main_file(self, crun, sh, name):
        sh(f"touch {name}")
        assert crun(f"test ! -e $HOME/{name}").ok

    def test_failing_hook(self, crun):
        stderr = crun("true", env={"SITE_REFUSES": "1"}, check=False).stderr
        assert "pyxis:     [ERROR] the site says no" in stderr
        assert "/etc/enroot/hooks.d/60-site.sh exited with return code 1" in stderr


@pytest.mark.cluster(
    enroot={
        "conf": {
            "ENROOT_RUNTIME_PATH": False,
            "ENROOT_DATA_PATH": "/local/data-$(id -u)",
            "ENROOT_CACHE_PATH": "/local/cache-$(id -u)",
        }
    },
    slurm={"conf": {"Prolog": False}},
)
class TestDefaultRuntimePath:
    @pytest.mark.parametrize("folder", ["/run/user", "/run/enroot"])
    def test_unwritable_default_is_named(self, crun, folder):
        env = {"XDG_RUNTIME_DIR": "/run/user/1001"} if folder == "/run/user" else {}
        result = crun("true", env=env, check=False)
        assert re.search(f"cannot create directory .{folder}.: Permission denied", result.stderr)

    @pytest.mark.differs("pyxis")
    @pytest.mark.cluster(pyxis={"conf": {"container_scope": "job"}})
    def test_clean_up_uses_the_jobs_paths(self, cluster, image, data_path, nodes_stay_in_service):
        with cluster.salloc(nodelist="cn1", env={"XDG_RUNTIME_DIR": "/local/r"}) as job:
            job.srun(["true"], container_image=image, container_name="c")
            assert data_path("cn1") == [f"pyxis_{job.id}_c"]
        assert data_path("cn1") == []
        with cluster.salloc(nodelist="cn1") as without_container:
            without_container.srun(["true"])


@pytest.mark.cluster(
    enroot={"conf": {"ENROOT_DATA_PATH": "/local/e/$(id -u)"}},
    files=[site_file("make-data-path.sh", "/opt/")],
)
def test_first_user_locks_out_the_next_until_a_prolog_makes_the_paths(cluster, crun, sh):
    def as_admin(script):
        return sh(script, "cn1", user="root")

    assert crun("true").ok
    assert "Permission denied" in crun("true", user="user2", check=False).stderr

    as_admin("install -D /opt/make-data-path.sh /etc/slurm/prolog.d/paths")
    assert crun("true", user="user2").ok

    as_admin("chmod -x /etc/slurm/prolog.d/paths")
    assert not crun("true", check=False).ok
    assert "Prolog error" in sh("sinfo -hR").stdout
    assert "prolog.d/paths: Permission denied" in cluster.node("cn1").log("syslog")


@pytest.mark.cluster(
    pyxis={"conf": {"importer": "/opt/importer.sh"}}, files=[site_file("importer.sh", "/opt/")]
)
class TestImporter:
    def test_two_nodes_share_one_download(self, cluster, sh, make_image, name):
        image = make_image({"marker": name})
        with cluster.salloc(nodes=2) as job:
            assert job.srun(["cat", "/marker"], container_image=image).stdout == name * 2
        calls = sh(f"cat /shared/importer.{job.id}").stdout.split()
        assert sorted(calls) == ["download", *["get"] * 2, *["release"] * 4]

    def test_not_called_for_a_file_or_a_reused_container(self, cluster, sh, image, name):
        with cluster.salloc(nodes=1) as job:
            job.srun(["true"], container_image=image, container_name=name)
            job.srun(["true"], container_image="debian", container_name=name)
        sh(f"test ! -e /shared/importer.{job.id}")

    def test_failure_shows_its_log(self, crun):
        stderr = crun("true", container_image="registry.test#absent", check=False).stderr
        assert "docker image: registry.test#absent (importer: /opt/importer.sh)" in stderr
        assert "printing importer log file:" in stderr


@pytest.mark.cluster(pyxis={"conf": {"use_squashfuse": True, "use_enroot_load": True}})
class TestShortcuts:
    @pytest.mark.parametrize("native", ["y", "n"])
    def test_use_squashfuse_unpacks_nothing(self, cluster, crun, hold, image, data_path, native):
        env = {"ENROOT_NATIVE_OVERLAYFS": native}
        assert crun("touch /x; ls /opt", ntasks=2, env=env).stdout == "packages\n" * 2
        job = hold(f"--container-image={image}")
        assert cluster.node("cn1").host.process.filter(comm="squashfuse")
        assert f"pyxis_{job.id}.0" not in data_path("cn1")
        job.cancel()
        assert not cluster.node("cn1").host.process.filter(comm="squashfuse")

    def test_folder_is_no_image(self, crun, sh, name):
        sh(f"mkdir {name}")
        assert not crun("true", container_image=f"./{name}", check=False).ok
        sh(f"rmdir {name}")

    def test_use_enroot_load(self, crun, small_disk):
        small_disk("/run/pyxis")
        assert crun("ls /opt", container_image="registry.test#debian").stdout == "packages\n"


@pytest.mark.differs("pyxis")
@pytest.mark.cluster(
    slurm={"conf": {"TaskProlog": "/opt/task-prolog.sh"}},
    files=[site_file("task-prolog.sh", "/opt/")],
)
def test_task_prolog_needs_only_to_be_mounted(crun):
    assert "/opt/task-prolog.sh" in crun("true", check=False).stderr
    result = crun("echo $FROM_PROLOG", container_mounts="/opt/task-prolog.sh")
    assert (result.stdout, result.stderr) == ("yes\n", "")
