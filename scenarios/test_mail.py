"""What Slurm mails for --mail-type."""

import pytest

from slxc import SlxcError

pytestmark = pytest.mark.cluster(services={"mail": True}, users=[{"name": "Ada"}])


def test_end_of_a_job_reaches_its_users_mailbox(cluster):
    job = cluster.sbatch("exit 3", job_name="it's $(id)", mail_type="BEGIN,FAIL", user="user2")
    began, failed = cluster.mail(at_least=2)
    assert (began.user, failed.user, cluster.mail("user1")) == ("user2", "user2", [])
    subjects = " ".join([began.subject, failed.subject])
    assert f"Slurm Job_id={job.id} Name=it's $(id) Began" in subjects
    assert "FAILED, ExitCode 3" in subjects
    headers = cluster.controller.run(["mail", "-N"], user="user2", input="h\nx\n").stdout
    assert headers.count("Slurm Job_id") == 2


def test_mail_stays_in_the_cluster_and_each_test_starts_without_any(cluster):
    assert cluster.mail() == []
    for address in ("user3@example.org", "nobody.known@example.org", "Ada"):
        cluster.srun(["true"], mail_type="END", mail_user=address)
    found = {(each.user, each.to.partition("@")[0]) for each in cluster.mail(at_least=3)}
    assert found == {("user3", "user3"), ("root", "nobody.known"), ("root", "Ada")}
    with pytest.raises(SlxcError, match="Did you mean `Ada`"):
        cluster.mail("ada")
