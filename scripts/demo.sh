#!/bin/sh
# Runs three programs at three stages of a migration on one topic: a publisher on ZeroMQ, a C++
# subscriber on the legacy API, and a Go subscriber that migrate-lint has moved to the typed API.
# The checkout is left as it was.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
processes=
# shellcheck disable=SC2086 # one word for each process
trap '[ -z "$processes" ] || kill $processes 2>/dev/null || true; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

print_step() { printf '\n== %s\n' "$*"; }

# Starts bin/$1 in the background, with its output in the FIFO $1.out.
start_program() {
	name=$1
	shift
	mkfifo "$name.out"
	timeout 60 "bin/$name" "$@" >"$name.out" &
	processes="$processes $!"
}

print_step "Building the tools, the C++ library and the examples"
cd "$root"
go build -buildvcs=false -o "$work/bin/" ./cmd/migrate-lint ./cmd/ddsbus-zmq
scripts/install-cpp.sh "$work"
# shellcheck disable=SC2046 # one word for each flag
gcc -o "$work/bin/publisher" examples/zmq/publisher.c $(pkg-config --cflags --libs libzmq)
g++ -std=c++17 -o "$work/bin/cpp-subscriber" examples/cpp/subscriber.cpp \
	-I"$work/include" -L"$work/lib" -Wl,-rpath,"$work/lib" -ldatacenter -pthread

print_step "migrate-lint moves a copy of a Go subscriber from the legacy API to the typed one"
mkdir "$work/copy"
cp go.mod go.sum examples/legacy/subscriber/main.go "$work/copy"
cd "$work/copy"
export GOWORK=off
go mod edit -module demo -require github.com/ddsbus/ddsbus@v0.0.0 -replace "github.com/ddsbus/ddsbus=$root"
"$work/bin/migrate-lint" -diff . || [ $? = 1 ] # 1 says that legacy uses remain
"$work/bin/migrate-lint" -fix .
if grep -q compat/datacenter main.go; then
	echo "the subscriber still uses the legacy API" >&2
	exit 1
fi
go build -buildvcs=false -o "$work/bin/go-subscriber" .

print_step "ddsbus-zmq joins a publisher that is still on ZeroMQ to the bus"
cd "$work"
cat "$root/examples/zmq/routes.yaml"

print_step "One topic, three stages of a migration"
start_program cpp-subscriber
exec 3<cpp-subscriber.out
start_program go-subscriber
exec 4<go-subscriber.out
read -r _ <&3 # each prints a line once it has subscribed
read -r _ <&4
start_program ddsbus-zmq run "$root/examples/zmq/routes.yaml" 2>gateway.log
gateway=$!
exec 5<ddsbus-zmq.out
if ! published=$(timeout 60 bin/publisher); then
	cat gateway.log >&2
	exit 1
fi
echo "C on ZeroMQ:           $published"
sed 's/^/C++ on the legacy API: /' <&3
sed 's/^/Go on the typed API:   /' <&4
kill "$gateway"
sed 's/^/ddsbus-zmq:            /' <&5
for process in $processes; do
	wait "$process"
done
processes=
