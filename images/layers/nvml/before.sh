# shellcheck shell=sh
# The plugin is in Debian's component contrib. It alone comes from there, through the image's own
# mirror and keys. Its package may ask for NVIDIA's library, whose place the simulated one takes.
give_up() {
    echo "slxc: $1 Choose another [slurm] version, or turn services.nvml off."
    exit 1
}
contrib_apt() {
    apt-get -o Dir::Etc::SourceList="$PWD/contrib.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"
}

# shellcheck disable=SC2016  # apt fills it in
source=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Label: Debian' 'Identifier: Packages' | head -n 1)
[ -n "$source" ] || give_up "This image's sources have no mirror of Debian."
mkdir -p lists/partial
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $source contrib" >contrib.list
contrib_apt update --error-on=any
contrib_apt download slurm-wlm-nvml-plugin || give_up "Debian has no NVML plugin for this Slurm and machine."
mv slurm-wlm-nvml-plugin_*.deb plugin.deb
sed -i '/^slurm-wlm-nvml-plugin$/d' packages
