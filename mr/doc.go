// Package mr runs MapReduce jobs over files.
//
// Write an [App], describe a [Job], and call [Run]. The results are the files
// mr-out-N, and _SUCCESS says that they are complete, with each input record
// counted once. A job that was interrupted resumes when it is run again, if its
// app has an ID.
//
// To spread a job over processes or hosts that share a file system, run a
// [Coordinator] in one of them and [Work] in the others.
package mr
