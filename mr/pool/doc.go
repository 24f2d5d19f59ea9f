// Package pool is MapReduce inside one process, for typed data in memory. It
// uses no files and no RPC. It has three layers, each built on the next:
//
//   - [Fold] maps each item of a slice and merges the results.
//   - [Run] runs a [Job]: a map and a reduce for each task, and a merge of the
//     tasks' results, in task order.
//   - A [Pool] runs any functions on a fixed number of goroutines, behind a
//     bounded queue.
//
// In all three, the first error or panic cancels the remaining work and is
// returned to the caller, and no goroutine outlives the call that reports it.
package pool
