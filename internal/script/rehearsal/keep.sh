# uses: rehearsal/place
# inputs: token memory patience

# The unit's own process. It ends, and all others with it, when kubehop has not been heard from for a while.
options=mode=700,size=$memory
mount -t tmpfs -o "$options,noswap" tmpfs $work 2>/dev/null || mount -t tmpfs -o "$options" tmpfs $work # noswap needs Linux 6.4
echo "$token" >$work/token
silent=0
while [ $silent -lt "$patience" ]; do
	sleep 1
	if rm $work/heard 2>/dev/null; then silent=0; else silent=$((silent + 1)); fi
done
