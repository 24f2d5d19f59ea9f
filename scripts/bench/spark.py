"""Spark's side of the peers suite: spark-submit spark.py wc|logstats|sort.

Only DataFrame functions are used, so that no row passes through Python.
"""

import sys

from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
lines = spark.read.text("in/*")


def totals(pairs):
    sums = pairs.groupBy("key").agg(F.sum("n").alias("n"))
    return sums.sortWithinPartitions("key").select(F.concat_ws(" ", "key", "n"))


def wc():
    words = F.explode(F.regexp_extract_all("value", F.lit(r"[\p{L}\p{M}]+"), 0))
    return totals(lines.select(words.alias("key"), F.lit(1).alias("n")))


def logstats():
    client = F.substring_index("value", " ", 1)
    size = F.substring_index("value", " ", -1).cast("long")
    return totals(lines.select(client.alias("key"), size.alias("n")))


def sort():
    return lines.orderBy("value")


job = {"wc": wc, "logstats": logstats, "sort": sort}[sys.argv[1]]
job().write.mode("overwrite").text("out")
