#!/bin/sh
# What the cluster test needs besides Python: Debian's packages, and SeaweedFS from conda-forge.
set -eu
cd "$(dirname "$0")/../.."

if [ "$(id -u)" != 0 ]; then
    echo "The cluster test makes namespaces, so it needs root." >&2
    exit 1
fi
for program in /usr/sbin/sshd ssh rsync ip tmux; do
    if ! command -v "$program" >/dev/null; then
        apt-get update -qq
        apt-get install -qq -y openssh-server openssh-client rsync iproute2 tmux
    fi
done
if [ ! -x .tools/bin/weed ]; then
    command -v micromamba >/dev/null || { echo "Install micromamba, for SeaweedFS." >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$PWD/.tools" --channel conda-forge seaweedfs=4.18
fi
