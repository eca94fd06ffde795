# uses: lib/etcd-release
need_etcd >&2
echo "$staged"
