#!/bin/sh
# Installs simplex-hub for this machine from a release, after checking the archive against SHA256SUMS.
set -eu

# scripts/release --url fills this in.
from=''
directory=${HOME:-}/.local/bin

usage() {
  cat <<USAGE
Usage: install.sh [--from URL|DIR] [--dir DIR]

  --from  the folder that holds SHA256SUMS and the archives${from:+ (default: $from)}
  --dir   where to put simplex-hub (default: ~/.local/bin)
USAGE
}

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit 1
}

find_target() {
  case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=darwin ;;
    *) fail "releases exist for Linux and macOS, not for $(uname -s)" ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) target=$system-x64 ;;
    aarch64 | arm64) target=$system-arm64 ;;
    *) fail "releases exist for x64 and arm64, not for $(uname -m)" ;;
  esac
}

fetch() {
  case $from in
    http://* | https://*) curl --fail --silent --show-error --location --output "$scratch/$1" "${from%/}/$1" ;;
    *) cp -- "$from/$1" "$scratch/$1" ;;
  esac || fail "cannot get $1 from $from"
}

sha256() {
  if command -v sha256sum >/dev/null 2>&1; then sha256sum; else shasum -a 256; fi
}

# Nothing runs before the last line, so a download of this script that is cut short does nothing.
main() {
  while [ $# -gt 0 ]; do
    case $1 in
      --from=*) from=${1#*=} ;;
      --dir=*) directory=${1#*=} ;;
      --from | --dir)
        [ $# -gt 1 ] || fail "$1 needs a value"
        if [ "$1" = --from ]; then from=$2; else directory=$2; fi
        shift
        ;;
      -h | --help) usage && exit ;;
      *) fail "unknown argument $1; see --help" ;;
    esac
    shift
  done
  [ -n "$from" ] || fail "say where the release is with --from URL or --from DIR"
  find_target

  mkdir -p -- "$directory"
  directory=$(CDPATH='' cd -- "$directory" && pwd)
  [ ! -d "$directory/simplex-hub" ] || fail "$directory/simplex-hub is a directory"
  # Beside the destination, so that the last step is a rename, which a running hub survives.
  scratch=$(mktemp -d "$directory/.simplex-hub.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 130' INT TERM HUP

  fetch SHA256SUMS
  listed=$(tr -d '\r' <"$scratch/SHA256SUMS" | grep -E "^[0-9a-f]{64} [ *]simplex-hub-v[0-9A-Za-z.+-]+-$target\.tar\.gz$") ||
    fail "SHA256SUMS lists no archive for $target"
  [ "$(echo "$listed" | wc -l)" -eq 1 ] || fail "SHA256SUMS lists several archives for $target"
  archive=${listed##*[ *]}
  fetch "$archive"
  actual=$(sha256 <"$scratch/$archive")
  [ "${actual%% *}" = "${listed%% *}" ] || fail "$archive does not match SHA256SUMS; nothing was installed"

  program=${archive%.tar.gz}/simplex-hub
  (cd "$scratch" && tar -xzf "$archive" "$program") || fail "cannot unpack $archive"
  "$scratch/$program" --help >/dev/null || fail "the program does not start here (it needs glibc on Linux, or macOS 13)"
  mv -f "$scratch/$program" "$directory/simplex-hub"

  printf 'Installed %s as %s\n' "${archive%.tar.gz}" "$directory/simplex-hub"
  case :$PATH: in
    *:"$directory":*) echo 'Try it: simplex-hub --mock --open' ;;
    *) printf 'Add %s to PATH, then try: simplex-hub --mock --open\n' "$directory" ;;
  esac
}

main "$@"
