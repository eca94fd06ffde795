# uses: lib/common
# inputs: path

[ -e "$path" ] || exit 0
aside=/etc/kubernetes/moved-aside
install -d -m 700 $aside
mv --backup=numbered "$path" $aside/
echo "moved $path to $aside"
