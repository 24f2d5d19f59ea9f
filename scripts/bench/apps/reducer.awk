# Adds up the counts of each word. Appending "" keeps awk from comparing words
# such as "inf" as numbers.
BEGIN { FS = "\t" }
$1 != word { if (NR > 1) print word "\t" n; word = $1 ""; n = 0 }
{ n += $2 }
END { if (NR > 0) print word "\t" n }
