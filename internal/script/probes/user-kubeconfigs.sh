# uses: probes/secrets
for file in /root/.kube/config /home/*/.kube/config; do put_file "kubeconfig/$file" "$file" only_client_certificates; done
