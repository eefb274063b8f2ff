printf "n,count\n%s,%s\n" "$1" "$(($1 * ${DRIFT:-2}))" > count.csv
