# uses: probes/records
# inputs: @
for path; do put_file "$path" "$path"; done
