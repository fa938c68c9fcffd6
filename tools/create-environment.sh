#!/bin/sh
# Usage: create-environment.sh FILE PREFIX
# Creates the conda environment that FILE describes, with whichever installer is here.
set -eu
file=$1
prefix=$2

if command -v micromamba >/dev/null; then
  set -- micromamba create --yes --quiet
elif command -v mamba >/dev/null; then
  set -- mamba env create --yes --quiet
elif command -v conda >/dev/null; then
  set -- conda env create --quiet
else
  cat >&2 <<'MESSAGE'
Weir takes its compiler and libraries from conda-forge, and needs micromamba, mamba or conda to
fetch them. None is on PATH. micromamba is one file and needs no root; install it as described at

    https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html

and run make again.
MESSAGE
  exit 1
fi

mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9
[ -e "$prefix/.ready" ] && exit 0

echo "Installing $file into $prefix (once)"
rm -rf "$prefix" # what an interrupted run left
"$@" --prefix "$prefix" --file "$file"
touch "$prefix/.ready"
