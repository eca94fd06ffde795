# uses: lib/common

# What the node's YAML and TOML files say. kubehop parses them just before it starts the job, and sends the values as the
# job's input, which is never shown: a proxy's URL may hold a password.
endpoint="" snapshotter="" api_server="" api_port="" proxies="" etcd_manifest="" kubeadm_config="" next_images="" trial_dir="" admin_conf=""
next_etcd="" next_apiserver="" next_controller="" next_scheduler="" present_etcd="" present_apiserver="" present_controller="" present_scheduler=""
other_api_servers=false may_restart_kubelet=false
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"
