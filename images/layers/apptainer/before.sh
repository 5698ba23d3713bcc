# shellcheck shell=sh
# Only Debian's unstable suite has Apptainer. That one package comes from there, through the image's
# own mirror and keys, and all that it depends on from the image's suite.
apt-cache show apptainer 2>/dev/null | grep -q '^Package:' && exit

give_up() {
    echo "slxc: $1 Choose another [slurm] version or a base_image that has Apptainer, or turn services.apptainer off."
    exit 1
}
sid_apt() {
    apt-get -o Dir::Etc::SourceList="$PWD/sid.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"
}

# shellcheck disable=SC2016  # apt fills it in
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | head -n 1)
[ -n "$mirror" ] || give_up "This image's sources have neither Apptainer nor a mirror of Debian."
mkdir -p lists/partial
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >sid.list
sid_apt update --error-on=any
sid_apt download apptainer || give_up "Debian's unstable suite has no Apptainer for this machine."
mv apptainer_*.deb apptainer.deb
apt-get --simulate install ./apptainer.deb >/dev/null ||
    give_up "Debian's Apptainer needs newer libraries than this image has."
sed -i "s,^apptainer\$,$PWD/apptainer.deb," packages
