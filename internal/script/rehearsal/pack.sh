# uses: rehearsal/place
# inputs: name
tar -cf - -C "$work/$name" .
