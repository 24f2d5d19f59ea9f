// Runs the ClickHouse statement on standard input with the npm package chdb.
"use strict";

require("chdb").query(require("node:fs").readFileSync(0, "utf8"));
