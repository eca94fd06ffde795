# uses: lib/common lib/restore
# inputs: dir work abandon units

# The receipt goes first: a resumed rollback must never take a control plane that runs for one that is stopped.
rm -rf "$dir"/jobs/restore-stop.*
flush

# The upgrade installs its kubelet again without running kubeadm again, so it needs the files that its kubeadm wrote.
if [ "$abandon" = true ] && [ -s "$work/kubelet-aside" ] && aside=$(cat "$work/kubelet-aside") && [ -d "$aside" ]; then
	(cd "$aside" && find . -type f) | cut -c2- | while read -r file; do
		restore_file "$aside$file" "$file"
	done
	flush
	rm -rf "$aside"
fi

for unit in $units; do release "$unit"; done
flush
systemctl daemon-reload
# etcd's unit waits for a quorum.
systemctl start --no-block $units
echo "started $units"
