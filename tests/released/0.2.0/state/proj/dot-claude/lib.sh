if grep -q first; then echo REA''SON >&2; exit 2; fi
