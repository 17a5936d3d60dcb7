# shellcheck shell=bash
# What tools/demo, tools/test and .ci/run share. They run from the top of the tree.

readonly python=/usr/bin/python3  # the one that sees Debian's packages

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  local choices
  IFS='|' read -ra choices <<<"$1"
  [[ $(dpkg-query -Wf ' ${db:Status-Status}' "${choices[@]}" 2>/dev/null) == *" installed"* ]]
}

# install_packages PURPOSE...: installs what packages.txt lists for them, if any of it is missing.
install_packages() {
  local purpose names name missing=()
  while read -r purpose names; do
    [[ " $* " == *" $purpose "* ]] || continue
    for name in $names; do
      is_installed "$name" || missing+=("${name%%|*}")
    done
  done <tools/scripts/packages.txt
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]}"
  as_root apt-get -qq update &&
    as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get -qq install --no-remove --no-install-recommends "${missing[@]}"
}

# configure FOLDER OPTION...: sets up a build folder, or changes the options of one.
configure() {
  if [[ -f $1/build.ninja ]]; then meson configure "$@"; else meson setup "$@"; fi
}

passed=0 failed=0 skipped=0

# tally STATUS LINE: adds a runner's "N passed, N failed, N skipped" to the totals. A runner that
# ended without such a line, or with a bad status that the line does not explain, is a failure.
tally() {
  if [[ $2 =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed,\ ([0-9]+)\ skipped$ ]]; then
    passed=$((passed + BASH_REMATCH[1]))
    failed=$((failed + BASH_REMATCH[2]))
    skipped=$((skipped + BASH_REMATCH[3]))
    if (($1 == 0 || BASH_REMATCH[2] > 0)); then return; fi
  fi
  failed=$((failed + 1))
}

# Prints the totals, and exits with the verdict.
finish() {
  echo "$passed passed, $failed failed, $skipped skipped"
  exit $((failed > 0))
}

# Nothing can go on after this failure.
give_up() {
  failed=$((failed + 1))
  finish
}

# run_meson_tests FOLDER: builds and runs the unit and simulation tests.
run_meson_tests() {
  local status=0 log=$1/meson-logs/testlog.json
  rm -f "$log" "$1"/*.xml # or a program that crashes would be credited with its last results
  meson test -C "$1" --suite unit --suite sim --print-errorlogs || status=$?
  tally "$status" "$("$python" tools/scripts/count_cases.py "$log")"
}
