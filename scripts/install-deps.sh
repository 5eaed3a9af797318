#!/bin/sh
# Installs the system packages that a make target needs and that are missing.
# Usage: install-deps.sh build|gateway|cpp|demo|dist|cross|test|test-arm64|bench
set -eu

build="gcc libc6-dev pkg-config cyclonedds-dev"
cpp="make g++ cmake"
cross="g++-aarch64-linux-gnu"
peers="$cpp cyclonedds-tools libfastrtps-dev libfastcdr-dev iproute2 libzmq3-dev"
case ${1:-} in
build) wanted=$build ;;
gateway) wanted="$build libzmq3-dev" ;;
cpp) wanted="$build $cpp" ;;
demo) wanted="$build $cpp libzmq3-dev" ;;
dist) wanted="$build libzmq3-dev patchelf" ;;
cross) wanted=$cross ;;
test) wanted="$build $peers nftables git libmsgpack-cxx-dev patchelf" ;;
test-arm64) wanted="$build $cpp $cross patchelf qemu-user" ;;
bench) wanted="$build $peers iceoryx libiceoryx-binding-c-dev" ;;
*)
	echo "usage: $0 build|gateway|cpp|demo|dist|cross|test|test-arm64|bench" >&2
	exit 2
	;;
esac

has_header() { echo "#if !__has_include(<$1>)
#error
#endif" | gcc -E -; }

# Looks for what a package provides, so that a copy built from source counts too.
present() {
	case $1 in
	libc6-dev) has_header stdio.h ;;
	cyclonedds-dev) pkg-config --exists CycloneDDS ;;
	cyclonedds-tools) command -v ddsperf && command -v idlc ;;
	libfastrtps-dev) has_header fastdds/dds/domain/DomainParticipant.hpp ;;
	libfastcdr-dev) has_header fastcdr/Cdr.h ;;
	libzmq3-dev) pkg-config --exists libzmq ;;
	libmsgpack-cxx-dev) has_header msgpack.hpp ;;
	g++-aarch64-linux-gnu) command -v aarch64-linux-gnu-g++ ;;
	qemu-user) command -v qemu-aarch64 ;;
	iceoryx) command -v iox-roudi ;;
	libiceoryx-binding-c-dev) has_header iceoryx_binding_c/api.h || ls /usr/include/iceoryx/v2*/iceoryx_binding_c ;;
	iproute2) command -v ip ;;
	nftables) command -v nft || test -x /usr/sbin/nft ;;
	*) command -v "$1" ;;
	esac >/dev/null 2>&1
}

missing=
for package in $wanted; do
	present "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

give_up() {
	echo "$1 Install these Debian packages, or your system's equivalents, and try again:" >&2
	echo " $missing" >&2
	exit 1
}

command -v apt-get >/dev/null || give_up "This system has no apt."
as_root=
if [ "$(id -u)" != 0 ]; then
	command -v sudo >/dev/null || give_up "You are not root, and sudo is not installed."
	as_root=sudo
fi

echo "Installing$missing"
# One unreachable source fails the update, though the packages may come from another.
$as_root apt-get update -qq || true
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing ||
	give_up "apt failed."
