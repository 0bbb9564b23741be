#!/bin/sh
# usage: record.sh CUTSET FOLDER
# Runs FOLDER/commands.txt with a released binary, and keeps what it stored and printed in FOLDER/made.
set -eu
cutset=$(realpath "$1")
driver=$(mktemp -d)/driver.so
cc -shared -fPIC -o "$driver" "$(dirname "$0")/../driver.c" -Wl,--no-as-needed -l:libOpenCL.so.1
cd "$2"
rm -rf made
mkdir made
while read -r name arguments; do
    # shellcheck disable=SC2086 # one word for each argument
    OPENCL_DYLIB_PATH=$driver "$cutset" $arguments --json >"made/$name.json"
done <commands.txt
rm -rf made/report.html made/matmul made/merged.db
