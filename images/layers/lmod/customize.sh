# shellcheck shell=sh
sed -i '0,/^\//s,,/shared/modulefiles\n/,' /etc/lmod/modulespath
# The shells of `srun --pty bash` and of `ssh NODE COMMAND` read this in place of BASH_ENV.
sed -i '1i declare -F module >/dev/null || . /etc/lmod/first-shell.sh' /etc/bash.bashrc
