#!/bin/bash
# refused.sh HEDDLE SOURCE SHAPE
# Tries to force SHAPE on each loop marked "refuse". Fails if one takes it, and prints the errors.
set -eu
grep -n 'for (.*// refuse' "$2" | while IFS=: read -r line _; do
    if "$1" tune "$2" --args=300 --cflags=-O0 --threads 2 --force "$2:$line=$3" 2>&1 </dev/null; then
        exit 1
    fi
done
