# uses: probes/records jobs/state
# inputs: job offset limit
# The state is read before the output, so that no line of a finished job is missed.
for _ in 1 2 3 4 5 6 7 8 9 10; do
	[ ! -e "$job/exit" ] && [ "$(stat -c %s "$job/log" 2>/dev/null || echo 0)" -le "$offset" ] || break
	sleep 0.2
done
job_state "$job" | put state
put_file exit "$job/exit"
tail -c "+$((offset + 1))" "$job/log" 2>/dev/null | head -c "$limit" | put output
