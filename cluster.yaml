# An AWS cluster: a small head, and spot GPU workers that scale down to none.
# Create deploy/aws-stack.yaml's bucket and roles first; see docs/cluster.md.

# ---- What to change ----
cluster_name: spansearch
max_workers: 4  # within your quota of spot instances
provider:
  region: us-west-2
  type: aws
  cache_stopped_nodes: false  # so that `ray down` leaves no disk to pay for
available_node_types:
  gpu:
    node_config:
      InstanceType: g5.xlarge
      # ---- The rest can stay ----
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: spansearch-worker}
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
      MetadataOptions: {HttpTokens: required}
    resources: {}
    min_workers: 0
  head:
    node_config:
      InstanceType: m6i.xlarge
      IamInstanceProfile: {Name: spansearch-head}
      ImageId: *image
      BlockDeviceMappings: *disk
      MetadataOptions: {HttpTokens: required}
    resources: {CPU: 0}  # no trial runs here
head_node_type: head
upscaling_speed: 100  # start all the workers that are wanted at once
idle_timeout_minutes: 5

# Ray makes a key pair, and a security group that lets in SSH and the cluster's own nodes.
auth:
  ssh_user: ubuntu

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
  - >-
    ulimit -n hard; ray start --head --port=6379 --include-dashboard=false --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n hard; ray start --address=$RAY_HEAD_IP:6379
