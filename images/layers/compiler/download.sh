# shellcheck shell=sh
[ -n "${PACKAGED_SLURM:-}" ] || exit 0
# job_submit and cli_filter plugins include Slurm's internal headers, which only its source has.
mkdir -p lists/partial sources
for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    [ ! -f "$file" ] || sed 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"sources/${file##*/}"
done
source_apt() {
    apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD/sources" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"
}
# A rebuild of the same source has +b and a number after its version.
version=$(apt-cache show --no-all-versions slurmd | sed -n '/^Version: /{s///; s/+b[0-9]*$//; p}')
{ source_apt update && source_apt source --download-only "slurmd=$version"; } ||
    echo "The mirror has no source of Slurm, so plugins get only its public headers."
