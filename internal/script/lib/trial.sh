# uses: lib/settings lib/isolation
# inputs: dir

# Where a trial keeps its files. A rehearsal names a directory in memory.
trial=${trial_dir:-$dir/trial}

# A rehearsal repairs nothing on the node. It has mounts of its own, in which the repaired texts cover the node's files.
show_repaired() {
	[ -d "$trial/repaired" ] || return 0
	find "$trial/repaired" -type f | while IFS= read -r repaired; do
		original=${repaired#"$trial/repaired"}
		[ ! -f "$original" ] || read_only "$repaired" "$original"
	done
}
