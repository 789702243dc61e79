# What the scripts of the test matrix share. docs/building.md describes the matrix.
# shellcheck disable=SC2034
set -euo pipefail
shopt -s inherit_errexit

HERE=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
CACHE=$(realpath -m "${MATRIX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kt-matrix}")

# The root "arm64" is this release, whose x86-64 root holds the cross compiler.
CROSS_SUITE=trixie

die() {
	echo "$0: $*" >&2
	exit 2
}

# Prints $MIRROR, or else the Debian mirror that this machine's apt uses.
mirror() {
	local uri=${MIRROR:-}
	# shellcheck disable=SC2016
	[[ -n $uri ]] || uri=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ -n $uri ]] || die "apt knows no Debian mirror; run apt-get update, or set MIRROR"
	echo "$uri"
}

# enter ROOT TREE COMMAND...: runs it in the folder ROOT, in a mount namespace of its own, with the
# folder TREE as /kt and as its working directory.
enter() {
	((EUID == 0)) || die "entering $1 needs root"
	local name environment=(PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp CCACHE_DIR=/ccache)
	for name in ONLY http_proxy https_proxy no_proxy; do
		[[ -z ${!name:-} ]] || environment+=("$name=${!name}")
	done
	mkdir -p "$1"/{kt,ccache} "$CACHE/ccache"
	# The root must be a mount point, or nothing in it could make a mount namespace of its own.
	# shellcheck disable=SC2016
	unshare --mount bash -ec '
		mount --bind "$0" "$0"
		mount --bind "$1" "$0/kt"
		mount --bind "$2" "$0/ccache"
		for folder in proc sys dev; do mount --rbind "/$folder" "$0/$folder"; done
		exec chroot "$0" "${@:3}"' "$1" "$2" "$CACHE/ccache" env -i -C /kt "${environment[@]}" "${@:3}"
}
