#!/bin/sh
# Installs Benchive into a new environment, without network or root. `make bundle` puts this
# beside the wheels as `install`. PYTHON names the interpreter.
set -eu
bundle=$(dirname "$0")
environment=${1:?the folder to install into}

"${PYTHON:-python3}" -m venv --without-pip "$environment"
# pip runs from its own wheel, since a node's Python often has none.
set -- "$bundle"/wheels/pip-*.whl
"$environment/bin/python" "$1/pip" --isolated install --quiet --no-index --no-cache-dir \
    --find-links "$bundle/wheels" --require-hashes --requirement "$bundle/requirements.txt"
echo "Installed $environment/bin/benchive"
