#!/bin/sh
printf "n\\n1\\n" > n.csv
