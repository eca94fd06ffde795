# uses: lib/kubeadm-files

recover_kubeadm_files
