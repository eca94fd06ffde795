# uses: probes/secrets
# inputs: client_certificate ca endpoint @
# The second half of an inspection. The arguments are the directories that may hold kubeadm's patches, the likeliest first.
put_file kubelet-certificate "$client_certificate" only_certificates
put_file ca "$ca" only_certificates

if [ -n "$endpoint" ]; then
	address=$(timeout 2 getent ahosts "$endpoint" | awk '{print $1; exit}')
	! ip route get "$address" 2>/dev/null | grep -q ^local || put holds-endpoint </dev/null
fi

for patches; do
	if exists "$patches" && [ -n "$(must ls "$patches")" ]; then
		echo "$patches" | put patches
		break
	fi
done
