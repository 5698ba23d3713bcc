# Prints what a test may have changed on this node, one fact on each line, with tabs between words.
shopt -s nullglob

for service in /run/slxc/service/*; do
    read -r state _ <"$service/supervise/stat" || state=down
    [[ $state == run && ! -e /run/slxc/failed/${service##*/} ]] || printf 'stopped\t%s\n' "${service##*/}"
    read -r log <"$service/log-file" && logs+=("$log")
done
stat --printf='log\t%n\t%s\n' "${logs[@]}" 2>/dev/null
printf 'configuration\t%s\n' "$(find -L /etc/slurm /etc/enroot -type f -print0 2>/dev/null | sort -z | xargs -0 cksum | cksum)"

users=()
while IFS=: read -r name _ uid _ _ home _; do
    [[ $home != /home/* && $uid != 0 ]] || users+=("$name")
done </etc/passwd
(IFS=,; pgrep --uid "${users[*]:1}") | while read -r pid; do printf 'process\t%s\n' "$pid"; done
# Of root's, those that a command has left behind. Daemons and steps have a parent, or a title.
pgrep --uid 0 --parent 1 --list-full | while read -r pid command; do
    [[ $command =~ slxc-init|slurmstepd|bindfs|gluster|containerd|defunct ]] || printf 'process\t%s\n' "$pid"
done

# Asking enroot takes a while, so look for ourselves unless the site has chosen another place.
paths=$(grep -rhs '^[[:space:]]*ENROOT_DATA_PATH' /etc/enroot/enroot.conf /etc/enroot/enroot.conf.d)
for user in "${users[@]}"; do
    if [[ $paths =~ ^ENROOT_DATA_PATH\ (/[a-z/]+/user-)\$\(id\ -u\)$ ]]; then
        folders=("${BASH_REMATCH[1]}"*/*)
        ((${#folders[@]})) || break
        [ -n "$(ls "${BASH_REMATCH[1]}$(id -u "$user")" 2>/dev/null)" ] || continue
        # A node that has restarted lacks the user's folder in /run.
        (SLURM_JOB_UID=$(id -u "$user") SLURM_JOB_GID=$(id -g "$user") && . /etc/slxc/enroot-paths)
    elif [ "$user" = root ]; then
        continue  # enroot would make the site's folders, and make them private
    fi
    /usr/libexec/slxc/run-as "$user" '' -- enroot list 2>/dev/null | tail -n +2 |
        while read -r name; do printf 'container\t%s\t%s\n' "$user" "$name"; done
done

[ ! -e /run/slxc/service/dockerd ] || docker ps --all --format 'docker\t{{.ID}}' 2>/dev/null
[ -e /run/slxc/service/slurmctld ] || exit 0

[ ! -e /run/slxc/service/condor ] || condor_q -allusers -format 'condor\t%d\n' ClusterId 2>/dev/null
if ! states=$(/usr/libexec/slxc/node-states 2>/dev/null); then
    printf 'stopped\tslurmctld\n'
    exit
fi
while IFS='|' read -r node state _; do
    [[ $state =~ ^(idle|mixed|allocated|completing|planned|reserved|maint)-?$ ]] ||
        printf 'node\t%s\t%s\n' "$node" "$state"
done <<<"$states"
squeue --all --noheader --format=$'job\t%F'
scontrol --all --oneliner show partitions | sed -En 's/^PartitionName=(\S+) (.*) State=(\S+)(.*)/partition\t\1\t\3\t\2\4/p'
printf 'settings\t%s\n' "$({
    sinfo --all --noheader --Node --format='%N %f %b %G %w' | sort -u
    [ ! -e /run/slxc/service/slurmdbd ] || for table in associations qos; do sacctmgr -nP list $table; done
} 2>&1 | cksum)"
scontrol --oneliner show reservations | sed -En 's/^ReservationName=(.*) StartTime=.*/reservation\t\1/p'
