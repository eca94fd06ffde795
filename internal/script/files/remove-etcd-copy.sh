# uses: lock/record
# inputs: copy
# A run may have begun since the copies were listed, and kubeadm restores from its copy when etcd does not come up.
if lock_is_live || grep -qsx kubeadm /proc/[0-9]*/comm; then
	echo busy
elif [ ! -L "$copy" ]; then
	rm -rf --one-file-system -- "$copy"
fi
