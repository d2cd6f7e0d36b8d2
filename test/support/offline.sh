#!/bin/sh
# Without bubblewrap the program runs as it is, and needs('offline') keeps its tests from starting.
if bwrap --dev-bind / / --unshare-net true 2>/dev/null; then
  exec bwrap --dev-bind / / --unshare-net --unshare-pid --proc /proc --die-with-parent "$OFFLINE_PROGRAM" "$@"
fi
exec "$OFFLINE_PROGRAM" "$@"
