"""Runs a record-form app on Spark, through mrworker -step.

    spark-submit spark-job.py --out counts --app wc 'books/*.txt'

mrworker and the app must be at the same paths on every executor as here.
"""

import argparse
import os
import shlex
import shutil

from pyspark import SparkContext

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--app", required=True, help="APP and mrworker's flags, as one argument")
parser.add_argument("--out", required=True, help="a folder that does not exist yet")
parser.add_argument("--reduces", type=int, default=10, help="partitions; 0 for a map-only app")
parser.add_argument("inputs", nargs="+", help="files, folders or patterns")
args = parser.parse_args()
mrworker = shutil.which("mrworker") or parser.error("put mrworker on the PATH")


def step(name, lines, **env):
    # The command gets no other environment than this. Without checkCode, Spark
    # would take the output of a failed step for a result.
    env.update({k: os.environ[k] for k in ("PATH", "HOME") if k in os.environ})
    return lines.pipe(f"{shlex.quote(mrworker)} -step {name} {args.app}", env, checkCode=True)


spark = SparkContext(appName=f"mapreduce {args.app}")
lines = spark.union([step("map", spark.textFile(path), mapreduce_map_input_file=path) for path in args.inputs])
if args.reduces > 0:
    # The reduce step groups pairs itself, so Spark need only partition them.
    by_key = lines.keyBy(lambda line: line.partition("\t")[0])
    lines = step("reduce", by_key.partitionBy(args.reduces).values())
lines.saveAsTextFile(args.out)
