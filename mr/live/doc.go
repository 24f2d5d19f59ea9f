// Package live keeps an aggregation current while clients stream lines to it.
//
// A [Server] runs a typed or record-form app that has a combiner. A [Client] sends it
// lines in batches with sequence numbers, requests the results, or stops it. In the
// server a batch passes through these stages:
//
//	session    waits for a free buffer, and reads the batch into it
//	mappers    map and combine batches concurrently
//	committer  takes batches in order of arrival: drops a duplicate, or merges the
//	           batch into the aggregate and appends it to the journal
//	syncer     syncs the journal once for all waiting batches, and acknowledges them
//
// A sender keeps each batch until it is acknowledged, and resends it if the
// connection is lost. The server stores each sender's last committed sequence number
// in one record with the batch's pairs, so every batch is counted exactly once.
//
// For an app that maps rows, the sender ends each part of a batch at a record boundary and
// repeats the file's header in it, so the server keeps no state for a file.
//
// Clients make pipelined net/rpc calls over the same transport as a coordinator's.
// The fixed number of buffers bounds the server's memory and provides backpressure.
package live
