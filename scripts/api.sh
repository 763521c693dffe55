#!/usr/bin/env bash
# Fails if a program written against the stored API would no longer compile.
# Needs apidiff, which .ci/tools.sh installs.
#
#   scripts/api.sh [-update]    -update stores the API as it is now, after the check
set -euo pipefail
cd "$(dirname "$0")/.."
# What is stored must hold no path of this machine. A check alone shares the usual build cache.
[ "${1:-}" != -update ] || export GOFLAGS=-trimpath
now=$(mktemp)
trap 'rm -f "$now" "$now.old"' EXIT

for module in . scopeprom scopeotel; do
  name=$(cd $module && go list -m)
  stored=api/${name##*/}.gz
  (cd $module && apidiff -m -w "$now" "$name")
  if [ -e "$stored" ] || [ "${1:-}" != -update ]; then
    gunzip <"$stored" >"$now.old"
    broken=$(apidiff -m -incompatible "$now.old" "$now" 2> >(grep -v '^Ignoring internal' >&2))
    [ -z "$broken" ] || { printf '%s breaks its API:\n%s\n' "$name" "$broken"; exit 1; }
  fi
  [ "${1:-}" != -update ] || gzip -9n <"$now" >"$stored"
done
