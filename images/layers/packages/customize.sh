# shellcheck shell=sh
if getent group docker >/dev/null; then
    for user in user1 user2 user3 condor; do
        ! id $user >/dev/null 2>&1 || usermod --append --groups docker $user
    done
fi

rm -f /etc/munge/munge.key /etc/ssh/ssh_host_* # each cluster gets keys of its own
