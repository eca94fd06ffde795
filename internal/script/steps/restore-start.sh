# uses: lib/common lib/restore
# inputs: units

for unit in $units; do release "$unit"; done
flush
systemctl daemon-reload
# etcd's unit waits for a quorum. A kubelet that has been running must forget what it knew.
systemctl restart --no-block $units
echo "started $units"
