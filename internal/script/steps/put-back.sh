# uses: lib/kubelet-old

# The kubelet step runs this when the new kubelet does not work, and its guard does when the step has died.
[ -e "$kept/on-trial" ] || exit 0
restore_program_and_unit || true # whatever went wrong, the kubelet must not stay stopped
status=0
start_old_kubelet || status=1
remove_guard
exit $status
