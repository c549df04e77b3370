# Machines that you own. Fill in the four values marked CHANGE, then, in this folder:
#   make -C .. wheel && RAY_UP_enable_autoscaler_v2=0 ray up --disable-usage-stats on-premises.yaml
# docs/operations.md has the rest.
cluster_name: crackfleet
auth_mode: token

provider:
  type: local
  head_ip: HEAD_ADDRESS # CHANGE
  worker_ips: [WORKER_ADDRESS] # CHANGE

auth:
  ssh_user: SSH_USER # CHANGE
  ssh_private_key: SSH_KEY_FILE # CHANGE to a key for this cluster alone: the head gets a copy

file_mounts:
  ~/crackfleet/dist: ../dist
  ~/crackfleet/constraints.txt: ../constraints.txt
  ~/crackfleet/setup-node.sh: setup-node.sh
  ~/crackfleet/node.env: node.env # the store's AWS_* variables, a NAME=value a line; chmod 600

setup_commands:
  - bash ~/crackfleet/setup-node.sh

# Without its flag the head sends usage reports: `ray up` turns them on over the node's own setting.
head_start_ray_commands:
  - ray stop
  - ray start --head --disable-usage-stats --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
