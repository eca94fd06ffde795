# uses: probes/records
# inputs: dir
# The stamp in a name is in the node's own time zone, so the time comes from the directory.
for copy in "$dir"/kubeadm-backup-etcd-*; do
	[ -d "$copy" ] && [ ! -L "$copy" ] || continue
	echo "$(stat -c %Y "$copy") $(du -skx "$copy" | cut -f 1)" | put "${copy##*/}"
done
