# uses: probes/records
# Finds the kubelet and kubeadm. It leaves their paths, and the kubelet's command line in args.
pid=$(unit_property -p MainPID kubelet | cut -d= -f2)
args=$(tr '\0' '\n' 2>/dev/null <"/proc/${pid:-0}/cmdline")
echo "$args" | put kubelet-args
uname -m | put arch

# The kubelet that runs, or else the one that its unit would start.
kubelet=$(readlink "/proc/${pid:-0}/exe" 2>/dev/null | sed -e 's/ (deleted)$//' -e 's/\.dpkg-[a-z]*$//')
[ "${kubelet##*/}" = kubelet ] || kubelet=$(unit_property -p ExecStart kubelet | sed -n 's/.*path=\([^ ;]*\).*/\1/p' | head -n 1)
[ "${kubelet##*/}" = kubelet ] || kubelet=$(command -v kubelet)
[ -z "$kubelet" ] || kubelet=$(readlink -f "$kubelet")
# The kubeadm beside it wins over a stale one earlier in PATH.
kubeadm=$(PATH=${kubelet%/*}:$PATH command -v kubeadm)
echo "$kubelet" | put kubelet-path
echo "$kubeadm" | put kubeadm-path
[ -z "$kubelet" ] || "$kubelet" --version 2>/dev/null | cut -d' ' -f2 | put kubelet-version
[ -z "$kubeadm" ] || "$kubeadm" version -o short 2>/dev/null | put kubeadm-version
