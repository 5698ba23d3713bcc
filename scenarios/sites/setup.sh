# No #! line, and the line ends of Windows.
echo "$(whoami) with $(sinfo -hp long -o %D) nodes" >>/local/set-up-by
chmod 666 /local/set-up-by 2>/dev/null || true
