# uses: probes/records
# A secret that every control plane has, and that lasts as long as the cluster's ID. The key itself stays here.
# A cluster whose tokens are signed elsewhere has no sa.key.
for key in /etc/kubernetes/pki/sa.key /etc/kubernetes/pki/ca.key; do
	if is_file "$key"; then
		{ echo "kubehop saved plan" && must cat "$key"; } | sha256sum | put secret
		break
	fi
done
