#!/usr/bin/env bash
set -euo pipefail

export LIBCLANG_PATH=$BUILD_PREFIX/lib
export BINDGEN_EXTRA_CLANG_ARGS="$CPPFLAGS --sysroot=$CONDA_BUILD_SYSROOT"

cargo install --locked --no-track --path . --root built
packaging/install.sh built/bin/swpipe "$PREFIX"
cp "$PREFIX/share/doc/swpipe/THIRD-PARTY-NOTICES" .
