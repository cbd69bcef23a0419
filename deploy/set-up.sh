#!/bin/sh
# Install this project on a node, with the releases that CI tests. `ray up` runs it on each.
set -eu
cd "$(dirname "$0")/.."

python=$(cat .python-version)
if ! .venv/bin/pip --version 2>/dev/null | grep -qF "(python $python)"; then
    if ! python3 -c 'import ensurepip' 2>/dev/null; then
        # A new machine's own updates may hold apt's locks for a while.
        for _ in 1 2 3 4 5 6; do sudo apt-get update -qq && break || sleep 10; done
        sudo apt-get -o DPkg::Lock::Timeout=600 install -qq -y python3-venv
    fi
    # uv downloads that Python if the machine lacks it. As uv is pinned, every node gets the same
    # patch release, which Ray insists on.
    python3 -m venv .uv
    .uv/bin/pip install --quiet --constraint constraints.txt uv
    .uv/bin/uv venv --quiet --clear --seed --python "$python" .venv
fi
rm -rf build  # or files of an earlier release would be installed again
.venv/bin/pip install --quiet --constraint constraints.txt '.[cluster]'

# `ray up`, `ray exec` and `ray down` read ~/.bashrc before each command.
cat > environment.sh <<END
export PATH="$PWD/.venv/bin:\$PATH"
export RAY_AUTH_MODE=token
# Ray sends one report even with its statistics off, so that goes nowhere.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
END
line=". '$PWD/environment.sh'"
grep -qxF "$line" ~/.bashrc 2>/dev/null || printf '\n%s\n' "$line" >> ~/.bashrc
