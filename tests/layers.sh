#!/usr/bin/env bash
# Checks that each folder of a library uses only those that are listed before it.
# Usage: layers.sh "<folders, lowest first>" "<object file>;<object file>..."
# The files that are in no folder count as the folder "top".
set -euo pipefail
layers=$1
IFS=';' read -r -a objects <<<"$2"

nm --print-file-name --portability --extern-only "${objects[@]}" | awk -v layers="$layers" '
  BEGIN { count = split(layers, names, " "); for (i = 1; i <= count; i++) height[names[i]] = i }
  {
    file = $0; sub(/: [^:]*$/, "", file); sub(/.*\.dir\/(\.\/)?/, "", file)
    folder = file ~ /\// ? substr(file, 1, index(file, "/") - 1) : "top"
    if (!(folder in height)) { if (!unknown[folder]++) print "The folder " folder " is in no layer."; failed = 1 }
    symbol = $0; sub(/.*: /, "", symbol); split(symbol, words, " ")
    if (words[2] == "U") { uses[++num_uses] = words[1]; user[num_uses] = file; from[num_uses] = folder }
    else home[words[1]] = folder
  }
  END {
    for (i = 1; i <= num_uses; i++) {
      if (!(uses[i] in home)) continue
      inner++
      # Any public function may be the first that a program calls, and must then register the types.
      if (height[home[uses[i]]] <= height[from[i]] || uses[i] == "SumacInitializePackage") continue
      print user[i] " uses " uses[i] " of the higher layer " home[uses[i]] "."
      failed = 1
    }
    print inner " uses within the library were checked."
    exit failed || inner == 0
  }'
