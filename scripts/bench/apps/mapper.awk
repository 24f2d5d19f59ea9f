# Prints "word<TAB>1" for each run of ASCII letters.
BEGIN { FS = "[^A-Za-z]+" }
{ for (i = 1; i <= NF; i++) if ($i != "") print $i "\t1" }
