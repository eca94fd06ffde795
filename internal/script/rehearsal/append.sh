# uses: rehearsal/place
mkdir -p $work/data
cat >>$work/data/snapshot
