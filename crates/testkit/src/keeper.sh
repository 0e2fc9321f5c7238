# shellcheck shell=sh
# Usage: keeper.sh STOP_SIGNAL [SERVER...], in the folder to keep.
# Obeys "start" and "stop" lines. Its input ends when the test process does, however that happens.
signal=$1
shift
server=
trap '' PIPE

stop() {
    # Repeated, because a server that has only just started still ignores the signal.
    while [ -n "$server" ] && kill "-$signal" "$server"; do sleep 0.02; done
    server=
}

while read -r order; do
    stop
    if [ "$order" = start ]; then
        "$@" </dev/null >>server.log 2>&1 &
        server=$!
    fi
    echo ok
done
stop
rm -rf "$PWD"
