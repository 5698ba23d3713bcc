#!/bin/sh
# Installs the browser in which the tests open `slxc report`'s page.
set -eu
. "$(dirname "$0")/common.sh"

have chromium || have chromium-browser || have google-chrome || install_packages chromium
