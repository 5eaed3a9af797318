#!/bin/sh
# Builds libdatacenter and installs it with its headers, its pkg-config file and its CMake package.
# Usage: install-cpp.sh PREFIX [GO_BUILD_FLAG...]
set -eu
if [ -z "${1:-}" ]; then
	echo "usage: $0 PREFIX [GO_BUILD_FLAG...]" >&2
	exit 2
fi
prefix=$(realpath -m -- "$1")
shift
cd "$(dirname "$0")/../compat/cpp"
build_directory=$(mktemp -d)
trap 'rm -rf "$build_directory"' EXIT

# $ORIGIN finds a Cyclone DDS that is installed in the same prefix.
cp package/exports.map "$build_directory"
go build -buildmode=c-shared -buildvcs=false -o "$build_directory/libdatacenter.so.1" "$@" -ldflags \
	"-w -extldflags \"-Wl,-soname,libdatacenter.so.1 -Wl,-rpath,\$ORIGIN '-Wl,--version-script,$build_directory/exports.map'\"" .

install -D -m 755 -t "$prefix/lib" "$build_directory/libdatacenter.so.1"
ln -sf libdatacenter.so.1 "$prefix/lib/libdatacenter.so"
install -D -m 644 -t "$prefix/include/datacenter" include/datacenter/*.h*
install -D -m 644 -t "$prefix/include/datacenter/detail" include/datacenter/detail/*.h c_api.h
install -D -m 644 -t "$prefix/lib/pkgconfig" package/datacenter.pc
install -D -m 644 -t "$prefix/lib/cmake/datacenter" package/datacenter-config.cmake
