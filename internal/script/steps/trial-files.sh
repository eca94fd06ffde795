# uses: lib/common lib/settings lib/stage lib/trial
# inputs: version patches_dir @

# Has the hop's kubeadm write the manifests and the kubelet's configuration, into a directory of their own. No command of
# `kubeadm upgrade` shows etcd's manifest or applies patches without going on, so phases of `kubeadm init` write them. Their
# configuration is only there inside that directory: a kubeadm that ignored --rootfs would stop before it wrote anything.
need_staged bin/kubeadm
written=$trial/files
rm -rf "$written"
install -d -m 700 "$trial" "$written" "$written/patches"
printf %s "$kubeadm_config" >"$written/kubehop-trial.yaml"
[ -z "$patches_dir" ] || find -L "$patches_dir" -maxdepth 1 -type f -exec cp -t "$written/patches" {} +
# kubeadm mounts only those of these that it finds.
for authorities in /etc/ca-certificates /usr/share/ca-certificates /usr/local/share/ca-certificates /etc/pki /etc/pki/ca-trust /etc/pki/tls/certs; do
	[ ! -d $authorities ] || mkdir -p "$written$authorities"
done

for phase; do
	# shellcheck disable=SC2086 # a phase is several words
	output=$("$kubeadm" init phase $phase --rootfs "$written" --config /kubehop-trial.yaml 2>&1) ||
		fail "the target rejects a setting: kubeadm $version says: $(echo "$output" | grep -vE '^(\[|[IW][0-9]{4} |To see the stack)' | head -n 3)"
done
echo "kubeadm $version accepts its configuration"
