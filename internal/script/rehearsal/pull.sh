# uses: lib/runtime
# inputs: @
for image; do need_image "$image"; done
