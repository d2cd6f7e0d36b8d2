#!/bin/sh
set -- "$OFFLINE_PROGRAM" "$@"
# Without bubblewrap the program runs as it is, and needs('offline') keeps its tests from starting.
bwrap --dev-bind / / --unshare-net true 2>/dev/null || exec "$@"
# A hub that starts where a confined agent can see it ends that agent, so each file has this folder to itself.
# In it is a disk of 128 MiB, to fill.
own=/var/tmp/simplex-offline
set -- bwrap --dev-bind / / --tmpfs $own --size 134217728 --tmpfs $own/disk --unshare-net --die-with-parent "$@"
# Where it may, it also ends what a test that timed out has left running.
unshare --pid --fork --mount-proc true 2>/dev/null || exec "$@"
# The shell is its first process, and reaps orphans.
exec setpriv --pdeathsig KILL unshare --pid --fork --mount-proc --kill-child sh -c '"$@"; exit' sh "$@"
