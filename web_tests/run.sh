#!/usr/bin/env bash
# Lints and type-checks the page of `convert --web`, and runs it in Chromium.
# Needs Debian 12 on x86-64, Node.js, and this package in the Python on PATH. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/tools.sh

# With the suite named, these are fetched even if the system has a newer Chromium.
unpack_debs chromium amd64 bookworm chromium/bookworm chromium-common/bookworm fonts-dejavu-core
python_env playwright playwright
npm install --prefix web_tests --no-package-lock --no-audit --no-fund --ignore-scripts --silent

tools=web_tests/node_modules/.bin
$tools/eslint --config web_tests/eslint.config.js hetgan_edge/web/static
$tools/prettier --check --print-width 100 --log-level warn hetgan_edge/web/static
$tools/tsc --project web_tests

# Playwright's folder goes last, so that it replaces none of the package's own dependencies.
export HETGAN_EDGE_CACHE=$CACHE
exec python -c 'import sys, pytest; sys.path.append(sys.argv[1]); sys.exit(pytest.main(sys.argv[2:]))' \
    "$CACHE"/playwright/lib/python3*/site-packages web_tests "$@"
