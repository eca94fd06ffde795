set -eu
version=v1.33.4
dir=/var/lib/kubehop/v1.33.4
set -- 'etcd local'
patches_dir=/patches
method=apt
packages='kubeadm kubelet'
exact=''
source_file=/etc/kubernetes.source
move_to=https://new.example
mirror=https://mirror.example
key=KEY
keyring=/etc/apt/keyrings/kubernetes-apt-keyring.gpg

# file: lib/common
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin LC_ALL=C HOME=/root
umask 022

fail() { echo "error: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }

# Only these file systems: a plain sync would wait for every volume of every pod. Before coreutils 8.24 there is no other.
flush_under() { sync -f "$@" 2>/dev/null || sync; }
flush() { flush_under /etc /usr/bin /var/lib; }

# Exports the proxy variables among the lines of standard input.
take_proxies() {
	while read -r line || [ -n "$line" ]; do
		line=${line#export }
		name=${line%%=*} value=${line#*=}
		case $name in
		"$line" | [0-9]* | *[!A-Za-z0-9_]*) ;; # a comment, or else no assignment
		*_proxy | *_PROXY) value=${value#[\"\']}; export "$name=${value%[\"\']}" ;;
		esac
	done
}

# Runs a download with the node's own proxy settings, which go no further.
download() (
	[ ! -r /etc/environment ] || take_proxies </etc/environment
	"$@"
)

get_url() { download curl -fsSL --netrc-optional --connect-timeout 15 --speed-limit 1 --speed-time 60 "$@"; }

main_pid() { systemctl show -p MainPID "$1" | cut -d= -f2; }

# Prints a running unit's arguments, one a line.
args_of() { tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid "$1")/cmdline" | tail -n +2; }
kubelet_args() { args_of kubelet; }

take_proxies_of() {
	take_proxies <<ENVIRONMENT
$(tr '\0' '\n' 2>/dev/null <"/proc/$(main_pid "$1")/environ")
ENVIRONMENT
}

# Prints the kubelet that runs, or else the one that its unit would start, unless that is a wrapper.
real_kubelet() {
	{
		readlink "/proc/$(main_pid kubelet)/exe" | sed 's/ (deleted)$//'
		systemctl show -p ExecStart kubelet | sed -n 's/.*path=\([^ ;]*\).*/\1/p'
	} 2>/dev/null | awk '/\/kubelet$/ && !seen++'
}

# kubeadm looks in PATH for the kubelet, whose version it asks from 1.35, and for crictl, which often lies beside that.
# The directory comes first only if it must, to win over a stale kubelet.
add_kubelet_to_path() {
	set -- "$(real_kubelet)"
	[ -n "$1" ] || return 0
	if [ "$(readlink -f "$(command -v kubelet || echo "$1")")" = "$(readlink -f "$1")" ]; then PATH=$PATH:${1%/*}; else PATH=${1%/*}:$PATH; fi
}

# same_label OLD NEW gives a file the SELinux label of the one that it is about to replace, rather than its directory's.
same_label() { [ ! -e /sys/fs/selinux/enforce ] || [ ! -e "$1" ] || chcon --reference="$1" "$2" || echo "note: $1 loses its SELinux label"; }

# rename_over NEW FILE puts NEW, which lies beside FILE, in its place. A crash leaves the old file or the new.
rename_over() { same_label "$2" "$1" && flush && mv "$1" "$2"; }

# file: lib/settings
# What the node's YAML and TOML files say. kubehop parses them just before it starts the job, and sends the values as the
# job's input, which is never shown: a proxy's URL may hold a password.
endpoint="" snapshotter="" api_server="" api_port="" proxies="" etcd_manifest="" kubeadm_config="" next_images="" trial_dir="" admin_conf=""
next_etcd="" next_apiserver="" next_controller="" next_scheduler="" present_etcd="" present_apiserver="" present_controller="" present_scheduler=""
other_api_servers=false may_restart_kubelet=false
# shellcheck source=/dev/null
. "${0%/*}/input"
[ -n "$endpoint" ] || fail "the node's settings did not arrive"

# file: lib/packages
# What all package managers share. Releases are listed and fetched through a private source. The node's own stays on the
# old minor until its kubelet moves, so that a routine update cannot put a kubelet ahead of the API server.

# A repository for one minor, at pkgs.k8s.io or a mirror of it. CRI-O's are laid out alike, and are not ours to move.
per_minor='(core|k8s|kube).*/v1\.[0-9]+/'
not_ours='^[[:space:]]*#|cri-o'
public='https?://(pkgs\.k8s|pkgs\.kubernetes|packages\.kubernetes)\.io'
closed='(apt|yum)\.kubernetes\.io|packages\.cloud\.google\.com'
legacy='(apt|yum)\.kubernetes\.io|kubernetes-(xenial|el7)'

retarget() { sed -E -e "/$not_ours/b" -e "\@$per_minor@ s@/v1\.[0-9]+/@/v1.$1/@g"; }
minor_of_version() { echo "$version" | cut -d. -f2; }
moved_url() { echo "$move_to/core:/stable:/v1.$1/$2/"; }

# Prints the Kubernetes source alone, for minor $1.
source_for() {
	[ -f "$source_file" ] || fail "no $method source offers kubeadm"
	if [ -n "$move_to" ]; then moved_source "$1"; else own_source | retarget "$1"; fi | mirror=$mirror public=$public awk '
		ENVIRON["mirror"] != "" && match($0, ENVIRON["public"]) { $0 = substr($0, 1, RSTART - 1) ENVIRON["mirror"] substr($0, RSTART + RLENGTH) } 1'
}

# rewrite FILE COMMAND...: passes a file through a command. A crash leaves the old text or the new.
rewrite() {
	real=$(readlink -f "$1")
	shift
	cp -p "$real" "$real.kubehop~" # a suffix that package managers ignore
	"$@" <"$real" >"$real.kubehop~"
	flush
	if cmp -s "$real" "$real.kubehop~"; then rm "$real.kubehop~"; else mv "$real.kubehop~" "$real"; fi
	flush
}

retarget_own_source() { rewrite "$source_file" retarget "$(minor_of_version)"; }

source_kind() {
	own=$(own_source)
	if echo "$own" | grep -Eq "$public"; then echo public
	elif echo "$own" | grep -Eq "$per_minor"; then echo other
	elif echo "$own" | grep -v ^gpgkey | grep -Eq "$closed"; then echo closed
	elif echo "$own" | grep -Eq "$legacy"; then echo legacy
	else echo other
	fi
}

# begin_listing FIRST LAST makes a scratch directory, and narrows the minors to one where a single repository holds them all.
begin_listing() {
	first=$1 last=$2
	[ -f "$source_file" ] || fail "no $method source offers kubeadm"
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	chmod 755 "$scratch"
	[ "$(source_for 1)" != "$(source_for 2)" ] || last=$first
}

encoded() { base64 | tr -d '\n'; }

offers() {
	begin_listing "$@"
	kind=$(source_kind)
	echo "source $kind"
	trusted_keys
	[ "$kind" = closed ] && [ -z "$move_to" ] || list_offers
}

served_keys() {
	begin_listing "$@"
	for minor in $(seq "$last" -1 "$first"); do echo "$(key_url "$minor") $scratch/$minor.key"; done | download get_keys >/dev/null 2>&1 || true
	for file in "$scratch"/*.key; do
		[ ! -s "$file" ] || echo "key $(head -c 65536 "$file" | encoded)"
	done
}

# Downloads each line's URL to its FILE. A URL may hold a password, so it stays off the command line.
curl_each() {
	sed -e 's/["\\]/\\&/g' -e 's/^\(.*\) \(.*\)/url = "\1"\noutput = "\2"/' |
		timeout 20 curl -gfsL -K - --netrc-optional --connect-timeout 3 --max-time 5
}

wanted_minors() {
	{
		minor_of_version
		printf '%s\n' $exact | sed -n 's/.*=1\.\([0-9]*\)\..*/\1/p'
	} | sort -u
}

exact_version() { printf '%s\n' $exact | sed -n "s/^$1=//p"; }

# Prints a package's full version. The revision differs from release to release.
full_version() {
	want=$(exact_version "$1")
	available "$1" | awk -v exact="$want" -v release="${version#v}-" '
		!found && (exact == "" ? index($0, release) == 1 : $0 == exact) {print; found = 1}' | grep . ||
		fail "the package source has no $1 ${want:-${version#v}}"
}

# Prints NAME=VERSION for each package. A kubectl that is ahead, or that a rollback finds unchanged, may be from elsewhere.
wanted_packages() {
	for package in $packages; do
		have=$(installed_version "$package")
		[ -z "$exact" ] || [ "$package" != kubectl ] || [ "$have" != "$(exact_version kubectl)" ] || available kubectl | grep -qxF "$have" || continue
		full=$(full_version "$package") || exit
		[ -z "$exact" ] && newer "$have" "$full" || echo "$package=$full"
	done
}

# The kubelet's package applies systemd's presets when it is installed, and those may disable every unit that they do not
# name. The note outlives a crash.
note_enabled() {
	[ "$(systemctl is-enabled kubelet 2>/dev/null)" = enabled ] || return 0
	touch "$dir/kubelet-enabled"
	flush
}

keep_enabled() {
	[ -e "$dir/kubelet-enabled" ] || return 0
	[ "$(systemctl is-enabled kubelet 2>/dev/null)" = enabled ] || systemctl enable -q kubelet
}

# file: lib/apt-source
# apt's sources, in one line or as deb822 stanzas, and their keyrings.

deb822() { [ "${1##*.}" = sources ]; }

# Prints the entries of the source file that match $1.
entries() {
	if deb822 "$source_file"; then
		grep -v '^#' "$source_file" | pattern=$1 awk -v RS= -v ORS='\n\n' '$0 ~ ENVIRON["pattern"] && !/cri-o|Enabled: *no/'
	else
		grep -Ev "$not_ours" "$source_file" | grep -E "$1" | retarget 0 | sort -u
	fi
}

own_source() {
	for pattern in "$per_minor" 'kubernetes|k8s'; do
		[ -z "$(entries "$pattern")" ] || { entries "$pattern"; return; }
	done
}

moved_source() {
	if deb822 "$source_file"; then
		printf '%s\n' 'Types: deb' "URIs: $(moved_url "$1" deb)" 'Suites: /' "Signed-By: $keyring"
	else
		echo "deb [signed-by=$keyring] $(moved_url "$1" deb) /"
	fi
}

# Comments out the legacy entries of text in the format of file $1.
without_legacy() {
	if deb822 "$1"; then
		legacy=$legacy awk -v RS= '
			{ live = "\n" $0; gsub(/\n#[^\n]*/, "", live) }
			live ~ ENVIRON["legacy"] { gsub(/\n/, "\n# "); $0 = "# " $0 }
			{ print (NR > 1 ? "\n" : "") $0 }'
	else
		legacy=$legacy awk '!/^[ \t]*#/ && $0 ~ ENVIRON["legacy"] { $0 = "# " $0 } 1'
	fi
}

with_moved_source() {
	without_legacy "$source_file" | retarget "$(minor_of_version)"
	[ -z "$(entries "$per_minor")" ] || return 0
	! deb822 "$source_file" || echo
	moved_source "$(minor_of_version)"
}

move_source() {
	rewrite "$source_file" with_moved_source
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
		! grep -Eqs "^[^#]*($legacy)" "$file" || rewrite "$file" without_legacy "$file"
	done
}

trusted_keys() {
	named=$(own_source | sed -n -e 's/.*signed-by=\([^] ,]*\).*/\1/p' -e 's/^Signed-By: *\([^ ,]*\).*/\1/p' | head -n 1)
	case $kind in closed | legacy) named=$keyring ;; esac # the one that the moved source will name
	if [ -n "$named" ]; then
		case $named in /*) echo "keyring $(cat "$named" 2>/dev/null | encoded) $named" ;; esac
	elif ! own_source | grep -q ^Signed-By:; then
		for file in /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/*; do
			case ${file##*/} in debian-* | ubuntu-*) continue ;; esac
			[ ! -f "$file" ] || echo "shared $(encoded <"$file") $file"
		done
	fi
}

key_url() { source_for "$1" | grep -Eo '(https?|file):/[^ ]*' | head -n 1 | sed 's|/*$|/Release.key|'; }

# apt's own downloader knows its proxies and logins, but takes URLs only as arguments.
get_keys() {
	list=$(cat)
	case $list in *@*) echo "$list" | curl_each; return ;; esac
	set --
	while read -r url file; do set -- "$@" "$url" "$file" ""; done <<LIST
$list
LIST
	timeout 20 /usr/lib/apt/apt-helper -o Acquire::Retries=0 download-file "$@"
}

# $key also holds the other keys that the keyring had.
trust_key() {
	mkdir -p "${keyring%/*}"
	[ -e "$keyring" ] || install -m 644 /dev/null "$keyring"
	rewrite "$keyring" key_as_stored
}

key_as_stored() {
	case $keyring in
	*.asc) echo "$key" ;;
	*) echo "$key" | sed -e '1,/^$/d' -e '/^[=-]/d' | base64 -d ;;
	esac
}

# file: methods/apt
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1

# apt with a source list and cache of its own under $private. That list lacks the node's default release.
private_apt() {
	program=$1
	shift
	download "$program" -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$private/sources" \
		-o "Dir::State::Lists=$private/lists" -o "Dir::Cache=$private/cache" -o "Dir::Cache::Archives=$private/cache/archives" \
		-o DPkg::Lock::Timeout=600 -o Acquire::Languages=none -o Dpkg::Use-Pty=0 -o APT::Default-Release= "$@"
}

# The node's hooks are for its own lists, and may change anything. No option empties a list, so that takes a file.
private_update() {
	printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success Post-Invoke-Stats >"$private/no-hooks.conf"
	private_apt apt-get update -c "$private/no-hooks.conf" "$@"
}

# private_source DIRECTORY MINOR...
private_source() {
	private=$1
	shift
	mkdir -p "$private/lists/partial" "$private/cache/archives/partial"
	install -d -m 700 "$private/sources"
	for minor; do source_for "$minor" >"$private/sources/$minor.${source_file##*.}"; done
}

list_offers() {
	private_source "$scratch" $(seq "$first" "$last")
	if [ -n "$key" ]; then
		echo "$key" >"$scratch/key.asc"
		sed -i -E -e 's/signed-by=[^] ]*//' -e 's/^([[:space:]]*deb) +([^[ ])/\1 [] \2/' -e "s|^([[:space:]]*deb) +\[|\1 [signed-by=$scratch/key.asc |" \
			-e '/^Signed-By:/d' -e "s|^URIs:|Signed-By: $scratch/key.asc\n&|" "$scratch"/sources/*
	fi
	private_update -o Acquire::Retries=0 -o Acquire::http::Timeout=15 -o Acquire::https::Timeout=15 2>&1 |
		awk -v minor="$first" -v first="$first" -v last="$last" '
			/^Err:/ {
				asked = 1
				if (match($2, /\/v1\.[0-9]+\//)) minor = substr($2, RSTART + 4, RLENGTH - 5)
				getline
				if ($1 != 404 && $1 != 403) print "fault", minor, $0
			}
			/^E:/ && !asked { asked = 1; for (minor = first; minor <= last; minor++) print "fault", minor, $0 }'
	available kubeadm | sed -e 's/-[^-]*$//' -e 's/^/offer /'
}

available() { private_apt apt-cache madison "$1" | awk '{print $3}'; }
installed_version() { dpkg-query -W -f '${Version}' "$1" 2>/dev/null || true; }
newer() { dpkg --compare-versions "$1" gt "$2"; }

# Prints the installed version of a package that has not been removed.
present_version() { dpkg-query -W -f '${Status} ${Version}\n' "$1" 2>/dev/null | awk '$3 != "config-files" {print $4}'; }

# with_dependencies NAME=VERSION...: adds cri-tools and kubernetes-cni, if these packages need later ones than the node has.
# Left to itself, apt does not move a dependency that is pinned, and from 3.1 not one that is held.
with_dependencies() {
	[ $# != 0 ] || return 0
	echo "$@"
	private_apt apt-cache show "$@" | sed -n 's/^\(Pre-\)\{0,1\}Depends://p' | tr , '\n' | sed 's/([<=>]*/ & /' | tr -d '()' |
		while read -r name relation least; do
			case $name in cri-tools | kubernetes-cni) ;; *) continue ;; esac
			have=$(present_version "$name")
			[ -z "$have" ] || { [ -n "$least" ] && ! dpkg --compare-versions "$have" "$relation" "$least"; } || continue
			available "$name" | sort -V | tail -n 1 | sed "s/^/$name=/"
		done | sort -u
}

apt_install() {
	private_apt apt-get install -y --reinstall --no-remove --no-install-recommends --ignore-hold ${exact:+--allow-downgrades} \
		--allow-change-held-packages -o APT::Get::AutomaticRemove=false -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

# It takes no lock, as the hop before may be installing.
fetch() {
	private_source "$dir/stage/apt" $(wanted_minors)
	private_update || [ -n "$exact" ] # which may name a minor that has no repository
	wanted=$(wanted_packages)
	apt_install --download-only -o Debug::NoLocking=true $(with_dependencies $wanted)
	for program in kubeadm kubelet; do
		full=$(full_version $program)
		ls "$private/cache/archives/${program}_"*.deb >/dev/null 2>&1 ||
			(cd "$private/cache/archives" && private_apt apt-get download "$program=$full")
		dpkg-deb --fsys-tarfile "$private/cache/archives/${program}_"*.deb | tar -xO "./usr/bin/$program" >"$dir/stage/bin/$program"
	done
}

# when_unlocked COMMAND...: neither dpkg nor apt-mark waits for another package run.
when_unlocked() {
	waited=0
	until output=$("$@" 2>&1); do
		case $output in *'locked by'* | *'Could not get lock'*) ;; *) echo "$output"; return 1 ;; esac
		[ $waited -gt 0 ] || echo "waiting for another package run"
		[ $((waited += 2)) -le 600 ] || fail "Could not get lock of dpkg"
		sleep 2
	done
}

# apt refuses to work after an interrupted dpkg, whose journal is then left in this directory, and cannot reinstall a
# package that is only unpacked. If dpkg cannot finish, apt may still, or else says why.
finish_dpkg() {
	[ -n "$(find /var/lib/dpkg/updates -name '[0-9]*'; dpkg --audit 2>&1 || true)" ] || return 0
	when_unlocked dpkg --force-confdef --force-confold --configure -a || true
}

# Installing a held package clears its hold. The list outlives a crash, and stays until the holds are back.
save_holds() {
	on_hold=$(apt-mark showhold)
	{ cat "$holds" 2>/dev/null || true; echo "$on_hold"; } | grep -Ex 'kubeadm|kubelet|kubectl|cri-tools|kubernetes-cni' | sort -u >"$holds.new"
	flush
	mv "$holds.new" "$holds"
	flush
}

restore_holds() {
	[ ! -s "$holds" ] || when_unlocked apt-mark hold $(cat "$holds")
	flush
	rm -f "$holds"
}

install_programs() {
	private=$dir/stage/apt holds=${dir%/*}/holds
	wanted=$(wanted_packages)
	save_holds
	note_enabled
	trap 'keep_enabled || true; restore_holds' EXIT
	finish_dpkg
	apt_install $(with_dependencies $wanted)
	keep_enabled
	restore_holds
	trap - EXIT
	# From 1.32 kubeadm does not depend on cri-tools, and the next autoremove would take crictl away.
	[ -z "$(private_apt apt-mark showauto cri-tools 2>/dev/null)" ] || private_apt apt-mark manual cri-tools
	retarget_own_source
}

# file: lib/stage
kubeadm=$dir/stage/bin/kubeadm

# Fetches the release, unless it was staged in the same way and the files below stage/$1 are whole: a power cut may have
# truncated them.
need_staged() {
	add_kubelet_to_path
	way=$(printf '%s\n' "$method" $exact)
	if [ "$(cat "$dir/stage/method" 2>/dev/null)" = "$way" ] &&
		grep -F "$dir/stage/$1" "$dir/stage.sha256" 2>/dev/null | sha256sum -c --status 2>/dev/null; then return; fi
	rm -rf "$dir/stage" "$dir/stage.sha256"
	mkdir -p "$dir/stage/bin"
	echo "$way" >"$dir/stage/method"
	fetch
	chmod 755 "$dir"/stage/bin/*
	found=$("$kubeadm" version -o short) || fail "the staged kubeadm does not run; see whether noexec or fapolicyd forbids programs in ${dir%/*}"
	[ "$found" = "$version" ] || [ -n "$exact" ] || fail "the staged kubeadm is $found, not $version"
	find "$dir/stage" -type f ! -name '*.bin' ! -name lock -exec sha256sum {} + >"$dir/stage.new"
	flush
	mv "$dir/stage.new" "$dir/stage.sha256"
}

# file: lib/components
# Prints the process of one of this node's own static pods. A guest cluster's has a network of its own.
component_pid() {
	for pid in $(pgrep -f "^(/usr/local/bin/)?$1 .*--"); do
		[ "$(readlink "/proc/$pid/ns/net")" != "$(readlink /proc/1/ns/net)" ] || { echo "$pid"; return 0; }
	done
	return 1
}

# Without pgrep every component seems to be gone.
need_pgrep() { command -v pgrep >/dev/null || fail "this node has no pgrep, which finds the control plane's processes; install procps"; }

gone() { ! component_pid "$1"; }

# replaced COMPONENT PID: another process of it runs.
replaced() { [ "$(component_pid "$1" || echo "$2")" != "$2" ]; }

# within SECONDS COMMAND...: succeeds as soon as the command does.
within() {
	deadline=$(($(date +%s) + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		[ "$(date +%s)" -lt $deadline ] || return 1
		sleep 0.2
	done
}

# file: lib/isolation
# Starts a program where it cannot affect the node or the cluster: with no network, in mounts of its own, and among
# processes that all end with the script.

# Unmounts on the node still reach the new mounts, so that no pod's volume is kept busy.
in_namespaces() { unshare --mount --propagation slave --net --ipc --pid --fork --mount-proc "$@"; }

can_isolate() { has mount && has ip && in_namespaces true 2>/dev/null; }

# isolated FUNCTION ARGUMENT... runs this script again in new namespaces, where run_if_isolated calls the function.
isolated() { in_namespaces sh "$0" --isolated "$@"; }

# run_if_isolated "$@" comes after the script's functions, and before anything that it does outside.
run_if_isolated() {
	[ "${1:-}" = --isolated ] || return 0
	shift
	echo 1000 >/proc/self/oom_score_adj # if memory runs out, these go first
	scratch=$(cd "${0%/*}" && pwd)/scratch
	mkdir -p "$scratch"
	mount -t tmpfs -o mode=700 tmpfs "$scratch"
	"$@"
	exit
}

# Makes every address a local one. A program can then listen where it would on the node, and whatever it calls refuses at once.
loop_back_all_addresses() {
	ip link set lo up
	ip route add local 0.0.0.0/0 dev lo
	if [ -e /proc/sys/net/ipv6/ip_nonlocal_bind ] && ip -6 route add local ::/0 dev lo 2>/dev/null; then
		echo 1 >/proc/sys/net/ipv6/ip_nonlocal_bind
	fi
}

# read_only SOURCE TARGET. What is mounted below the source is left out, as it would stay writable.
read_only() {
	mount --bind "$1" "$2"
	mount -o remount,bind,ro "$2"
}

# in_background NAME COMMAND... keeps the command's output, process and exit status under its name.
in_background() {
	record=$scratch/$1
	shift
	mkdir -p "$record"
	{
		"$@" >"$record/output" 2>&1 &
		echo $! >"$record/pid"
		wait $! && echo 0 >"$record/exit" || echo $? >"$record/exit"
	} >/dev/null 2>&1 &
}

ended() { [ -s "$scratch/$1/exit" ]; }

ended_or() {
	ended "$1" && return
	shift
	"$@"
}

# Prints the line in which a program says why it gave up. Some follow it with pages of usage or of stack.
last_words() {
	{
		grep -m 1 -E '^(Error|error|panic|F[0-9]{4})[: ]|"command failed"|"level":"(fatal|panic)"|^flag provided|^invalid |failed to verify flags' "$1" ||
			tail -n 1 "$1"
	} | sed 's/,"stacktrace".*//' | cut -c 1-600
}

# still_runs NAME prints why the program has ended, and fails, if it has.
still_runs() {
	ended "$1" || return 0
	echo "$1 says: $(last_words "$scratch/$1/output")"
	return 1
}

# await_start NAME COMMAND... waits until the command shows that the program has started.
await_start() {
	within 60 ended_or "$@" || { echo "$1 has not started within a minute; its last words: $(last_words "$scratch/$1/output")"; return 1; }
	still_runs "$1"
}

# file: lib/trial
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

# file: steps/trial-files
# Has the hop's kubeadm write the manifests and the kubelet's configuration, into a directory of their own. No command of
# `kubeadm upgrade` shows etcd's manifest or applies patches without going on, so phases of `kubeadm init` write them. Their
# configuration is only there inside that directory: a kubeadm that ignored --rootfs would stop before it wrote anything.
need_staged bin/kubeadm
written=$trial/files
rm -rf "$written"
install -d -m 700 "$trial" "$written" "$written/patches"
printf %s "$kubeadm_config" >"$written/kubehop-trial.yaml"
[ -z "$patches_dir" ] || find -L "$patches_dir" -maxdepth 1 -type f -exec cp -t "$written/patches" {} +
# kubeadm mounts only those of these that it finds.
for authorities in /etc/ca-certificates /usr/share/ca-certificates /usr/local/share/ca-certificates /etc/pki /etc/pki/ca-trust /etc/pki/tls/certs; do
	[ ! -d $authorities ] || mkdir -p "$written$authorities"
done

for phase; do
	# shellcheck disable=SC2086 # a phase is several words
	output=$("$kubeadm" init phase $phase --rootfs "$written" --config /kubehop-trial.yaml 2>&1) ||
		fail "the target rejects a setting: kubeadm $version says: $(echo "$output" | grep -vE '^(\[|[IW][0-9]{4} |To see the stack)' | head -n 3)"
done
echo "kubeadm $version accepts its configuration"
