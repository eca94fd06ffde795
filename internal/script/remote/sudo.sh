# inputs: path raw_mode ask
exec 2>&1
PATH=${path}:$PATH
LC_ALL=C
export PATH LC_ALL
${raw_mode}
[ "$(id -u)" = 0 ] && exec /bin/sh -c "$1"
exec sudo -H ${ask} -u root /bin/sh -c "$1"
