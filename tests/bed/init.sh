#!/busybox sh
# shellcheck shell=dash
# Process 1 of a test guest. It mounts the host's folders, then starts the jobs that the console names.
set -e

/busybox mkdir -p /applets /dev /etc /proc /run /sys /tmp /usr /var /wrappers
/busybox mount -t proc proc /proc
/busybox --install -s /applets
export PATH=/wrappers:/usr/sbin:/usr/bin:/applets HOME=/tmp

mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm /dev/hugepages
mount -t hugetlbfs hugetlbfs /dev/hugepages
ln -s /proc/self/fd /dev/fd
ln -s /run /var/run
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "/$folder"; done
echo 'root:x:0:0::/tmp:/bin/sh' >/etc/passwd
echo 'root:x:0:' >/etc/group
for module in /modules/*; do insmod "$module"; done

# share TAG PATH OPTIONS: mounts a folder of the host at the path that it has there.
share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

# The host's part: calls of `share`, addresses, and the variables $kernel and $jobs.
# shellcheck source=/dev/null
. /setup

# Both tests and the kernel itself load modules from the unpacked package.
printf '#!/busybox sh\nexec /usr/sbin/modprobe --dirname "%s" "$@"\n' "${kernel:?}" >/wrappers/modprobe
chmod +x /wrappers/modprobe
echo /wrappers/modprobe >/proc/sys/kernel/modprobe

# Each job leads its own process group. A shell ignores SIGINT in the background; `env` undoes that.
run_job() {
    /usr/bin/env --default-signal /usr/bin/setsid /usr/bin/bash -c "$(cat "$1/command")" \
        </dev/null >"$1/stdout" 2>"$1/stderr" &
    echo $! >"$1/pid"
    wait $!
    echo $? >"$1/status"
}

set +e
stty -echo
echo >"${jobs:?}/ready"
while read -r job; do
    run_job "$jobs/$job" &
done
