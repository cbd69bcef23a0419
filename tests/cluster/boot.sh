#!/bin/sh
# The first process of a test machine, in new namespaces: boot.sh DISK NAME [PROGRAMS' FOLDER...]
set -eu
disk=$1
hostname "$2"
shift 2
ip link set lo up
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /run
mkdir /run/home /run/sshd
mount --bind "$disk/home" /run/home
mount --bind "$disk/passwd" /etc/passwd
mount --bind "$disk/hosts" /etc/hosts
for folder; do  # read-only, and still in sight if it lies under /tmp
    case $folder in
        /tmp/*) place=$disk$folder; mkdir -p "$place" ;;
        *) place=$folder ;;
    esac
    mount --bind -o ro "$folder" "$place"
done
mount --rbind "$disk/tmp" /tmp
echo up
while :; do sleep 3600 & wait; done  # as process 1, it reaps orphans
