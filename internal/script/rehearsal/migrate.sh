# uses: lib/common lib/settings lib/stage
# inputs: version

need_staged bin/kubeadm >&2
printf %s "$kubeadm_config" >"${0%/*}/old.yaml"
output=$("$kubeadm" config migrate --old-config "${0%/*}/old.yaml" --new-config "${0%/*}/new.yaml" 2>&1) ||
	fail "the target rejects a setting: kubeadm $version says: $(echo "$output" | grep -vE '^([IW][0-9]{4} |To see the stack)' | head -n 3)"
cat "${0%/*}/new.yaml"
