#!/usr/bin/env bash
# Checks scope against a real NVIDIA card, through NVML and through nvidia-smi.
# Needs an idle card with 6 GiB free, and python3 with PyTorch. Changes no setting.
#
#   scripts/gpu-check.sh [CARD]    the card's index or UUID; default 0
#   scripts/gpu-check.sh build     only build, into $BIN, for a machine without Go
#
# Recordings are left in $OUT.
set -euo pipefail
cd "$(dirname "$0")/.."
BIN=${BIN:-out/bin} OUT=${OUT:-out/gpu-check}

if command -v go >/dev/null; then
  CGO_ENABLED=1 go build -o "$BIN/check-nvml" ./internal/testkit/gpucheck
  CGO_ENABLED=0 go build -o "$BIN/check-smi" ./internal/testkit/gpucheck
  go build -o "$BIN/scope" ./cmd/scope
fi
[ "${1:-}" != build ] || exit 0

status=0
"$BIN/check-nvml" -gpu "${1:-0}" -o "$OUT/nvml" -scope "$BIN/scope" || status=1
"$BIN/check-smi" -gpu "${1:-0}" -o "$OUT/smi" || status=1
exit $status
