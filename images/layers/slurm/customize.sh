# shellcheck shell=sh
mkdir source build
tar -xf ../slurm.tar -C source --strip-components=1 --no-same-owner
cd build || exit
pmix=$LIBRARY_FOLDER/pmix2
[ -d "$pmix" ] || pmix=/usr
# Without optimisation it builds in half the time. gcc 14 has made errors of these warnings.
../source/configure --prefix=/usr --libdir="$LIBRARY_FOLDER" --sysconfdir=/etc/slurm \
    --with-pmix="$pmix" --enable-pam --with-pam_dir="$PAM_FOLDER" --enable-multiple-slurmd \
    --disable-optimizations --disable-debug --disable-static --disable-dependency-tracking \
    CFLAGS='-O0 -g1 -Wno-error=incompatible-pointer-types -Wno-error=int-conversion'
make -s all-am
for folder in src contribs/pam_slurm_adopt contribs/pmi2; do
    make -s -j"$(nproc)" -C $folder
    make -s -j"$(nproc)" -C $folder install
done
make -s install-am
ldconfig

# configure only warns of a library that it does not find.
for plugin in mpi_pmix job_submit_lua auth_jwt rest_auth_jwt accounting_storage_mysql cgroup_v2; do
    [ -e "$LIBRARY_FOLDER/slurm/$plugin.so" ] || lacking="${lacking:-} $plugin"
done
if [ -n "${lacking:-}" ]; then
    echo "slxc: This Slurm was built without$lacking, since the image's libraries do not suit it. Choose another version."
    exit 1
fi

# job_submit and cli_filter plugins include Slurm's internal headers.
mkdir -p /etc/slurm /usr/src/slurm
cp config.h /usr/src/slurm
cd ../source || exit
find src -name '*.h' -exec cp --parents -t /usr/src/slurm {} +
rm -f "$LIBRARY_FOLDER"/slurm/*.la
