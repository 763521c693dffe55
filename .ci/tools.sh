# Installs the linters, apidiff, the engines and a browser, once, and puts them on
# PATH. Source it in the repository's root to run the engine tests by hand.
SCOPE_TOOLS=${SCOPE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/scope-ci}

# conda NAME SPEC installs conda-forge packages in a folder of its own.
conda() {
  [ "$(cat "$SCOPE_TOOLS/$1/.spec" 2>/dev/null)" = "$2" ] && return
  local specs
  read -ra specs <<< "$2"
  rm -rf "${SCOPE_TOOLS:?}/$1"
  micromamba create --quiet --yes --prefix "$SCOPE_TOOLS/$1" --channel conda-forge "${specs[@]}"
  echo "$2" > "$SCOPE_TOOLS/$1/.spec"
}

mkdir -p "$SCOPE_TOOLS/bin"
conda llama 'llama.cpp=9222=cpu_*'
conda torch 'python=3.12 pytorch-cpu transformers psutil'
conda ollama 'ollama=0.24.0=cpu_*'
conda lint 'golangci-lint=2.12.2 ruff=0.16 mypy=2.3 eslint=10.1'
ln -sf "$SCOPE_TOOLS"/llama/bin/llama-{server,bench} "$SCOPE_TOOLS/ollama/bin/ollama" "$SCOPE_TOOLS/lint/bin/golangci-lint" "$SCOPE_TOOLS/bin"
if ! command -v perf >/dev/null || ! command -v chromium >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends linux-perf chromium fonts-dejavu-core >/dev/null
fi
GOBIN=$SCOPE_TOOLS/bin go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
unset -f conda
go run ./internal/testkit/fakemodel/write "$SCOPE_TOOLS/model.gguf"

export SCOPE_TEST_PYTHON=$SCOPE_TOOLS/torch/bin/python
export SCOPE_TEST_MODEL=$SCOPE_TOOLS/model.gguf
export PATH=$SCOPE_TOOLS/bin:$PATH YZMA_LIB=$SCOPE_TOOLS/llama/lib
