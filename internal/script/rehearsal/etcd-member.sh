# uses: lib/common
# inputs: program

# Only reads. Prints an archive of an external etcd's program and tools, or nothing if it has no tool that restores.
cd "${program%/*}" || exit
tools=$(ls etcdutl etcdctl 2>/dev/null || true)
[ -z "$tools" ] || [ "${program##*/}" != etcd ] || tar -chf - etcd $tools
