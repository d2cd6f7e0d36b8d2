# Sourced by the other scripts. Needs npm or any Bun; leaves the pinned Bun and every tool on PATH.
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
pinned=$(sed -n 's/^ *"bun": "\([0-9.]*\)".*/\1/p' "$root/package.json")

if [ -x "$root/node_modules/.bin/bun" ]; then
  installer=$root/node_modules/.bin/bun
elif command -v bun >/dev/null 2>&1; then
  installer=bun
elif command -v npm >/dev/null 2>&1; then
  echo "Fetching Bun $pinned" >&2
  npm install --silent --no-save --prefix "$root/.bootstrap" "bun@$pinned" >&2
  installer=$root/.bootstrap/node_modules/.bin/bun
else
  echo "simplex-hub: install npm or Bun, then run this again." >&2
  exit 1
fi

stamp=$root/node_modules/.installed-lock
if ! cmp -s "$root/bun.lock" "$stamp"; then
  (cd "$root" && SIMPLEX_HUB_SKIP_PREPARE=1 "$installer" install --frozen-lockfile >&2)
  cp "$root/bun.lock" "$stamp"
fi
rm -rf "$root/.bootstrap"
PATH=$root/node_modules/.bin:$PATH
export PATH
