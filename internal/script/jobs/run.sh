# The command of a job's unit. The exit status is written only after everything that the script changed is on disk.
cd "${0%/*}" || exit
sh ./script </dev/null >log 2>&1
status=$?
sync -f /etc /usr/bin /var/lib 2>/dev/null || sync
echo $status >exit.new && mv exit.new exit
