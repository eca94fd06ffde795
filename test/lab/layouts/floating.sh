# Control planes that also run workloads. keepalived keeps the API's address on one whose API server is ready.

API_ADDRESS=$NET.100

provision() {
	install_debs "$1"
	[[ $1 == cp* ]] || return 0
	put "$1" /etc/keepalived/keepalived.conf <<CONFIG
vrrp_script api {
  script "/usr/bin/curl -fsk -m 2 https://127.0.0.1:6443/readyz"
  interval 1
  fall 1
  rise 1
  weight 50
}
vrrp_instance api {
  interface eth0
  virtual_router_id 51
  priority $((110 - ${1#cp} * 5))
  advert_int 0.5
  version 3
  virtual_ipaddress {
    $API_ADDRESS
  }
  track_script {
    api
  }
}
CONFIG
	cmd_sh "$1" systemctl restart keepalived
}

after_join() { [[ $1 != cp* ]] || cmd_kubectl taint node "$1" node-role.kubernetes.io/control-plane-; }
