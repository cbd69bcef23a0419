# A cluster of your own Linux machines; see docs/cluster.md.

# ---- What to change ----
cluster_name: spansearch
provider:
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]
  type: local
auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/spansearch  # a key for these machines alone: the head gets a copy
# ---- The rest can stay ----

# From here on, cluster.yaml and cluster-local.yaml are alike. Run `ray up` from this folder.
auth_mode: token

file_mounts:
  ~/spansearch/deploy: deploy
  ~/spansearch/ensemble: ensemble
  ~/spansearch/qa_models: qa_models
  ~/spansearch/search: search
  ~/spansearch/spansearch: spansearch
  ~/spansearch/.python-version: .python-version
  ~/spansearch/constraints.txt: constraints.txt
  ~/spansearch/LICENSE: LICENSE
  ~/spansearch/pyproject.toml: pyproject.toml
  ~/spansearch/README.md: README.md
rsync_exclude: [__pycache__]

# Each of these replaces a default: a nightly Ray, or a dashboard open to all addresses.
setup_commands:
  - sh ~/spansearch/deploy/set-up.sh
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - ray stop
  # The one difference: with this provider, the newer autoscaler leaves a worker out.
  - >-
    export RAY_enable_autoscaler_v2=0;
    ulimit -n hard; ray start --head --port=6379 --include-dashboard=false --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n hard; ray start --address=$RAY_HEAD_IP:6379
