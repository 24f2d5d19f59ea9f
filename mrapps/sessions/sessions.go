// Sessions divides each client's requests in a web log into sessions, which end after more
// than 30 minutes without a request. It prints "page sessions" for each entry page, the most
// common first. With -param output=NAME it also lists the sessions in that named output.
//
// It reads the Common and Combined Log Formats, in any order. Other lines that are not blank
// are counted as "malformed lines".
//
//	mrrun -out - -top 10 sessions access.log
package main

import (
	"iter"
	"strings"
	"time"
)

const maxGap = 30 * time.Minute

// Task declares the engine methods that this app calls.
type Task interface {
	GetRecordID() int64
	Param(name string) string
	Count(name string, n int64)
	EmitTo(name string, result any)
}

// A Request sorts by time, and within a second in input order.
type Request struct {
	Time     time.Time
	RecordID int64
	Page     string
}

// A Session is a record of the dataset Sessions.
type Session struct {
	Client     string
	Start, End time.Time
	Requests   int64
	EntryPage  string
}

// SessionsMap emits the client and the request of a line such as
//
//	client ident user [time] "method /page?query protocol" status size
func SessionsMap(t Task, line string, emit func(string, Request)) error {
	head, request, _ := strings.Cut(line, `] "`)
	client, _, _ := strings.Cut(head, " ")
	requestTime, err := time.Parse("02/Jan/2006:15:04:05 -0700", head[strings.LastIndexByte(head, '[')+1:])
	method, target, _ := strings.Cut(request, " ")
	if end := strings.IndexAny(target, `? "`); err == nil && client != "" && end > 0 && !strings.Contains(method, `"`) {
		emit(client, Request{requestTime.UTC(), t.GetRecordID(), target[:end]})
	} else if strings.TrimSpace(line) != "" {
		t.Count("malformed lines", 1)
	}
	return nil
}

// SessionsSortValues gives SessionsReduce the requests in order, however many a client has.
const SessionsSortValues = true

// SessionsReduce emits the sessions of one client.
func SessionsReduce(client string, requests iter.Seq[Request], emit func(Session)) error {
	var session Session
	for request := range requests {
		if session.Requests > 0 && request.Time.Sub(session.End) > maxGap {
			emit(session)
			session.Requests = 0
		}
		if session.Requests == 0 {
			session = Session{Client: client, Start: request.Time, EntryPage: request.Page}
		}
		session.End, session.Requests = request.Time, session.Requests+1
	}
	emit(session)
	return nil
}

// EntriesMapSessions counts a session for its entry page.
func EntriesMapSessions(t Task, session *Session, emit func(string, int64)) error {
	t.Count("sessions", 1)
	if name := t.Param("output"); name != "" {
		t.EmitTo(name, *session)
	}
	emit(session.EntryPage, 1)
	return nil
}

// EntriesCombine adds two counts.
func EntriesCombine(a, b int64) int64 { return a + b }

// An Entry is a pair of the dataset Entries, and a line of output.
type Entry struct {
	Page     string
	Sessions int64
}

// A Rank sorts the most common page first.
type Rank struct {
	NegatedSessions int64
	Page            string
}

// RankingTotalOrder sorts the result files, one after the other, by Rank.
const RankingTotalOrder = true

// RankingMapEntries emits an entry under its rank.
func RankingMapEntries(entry *Entry, emit func(Rank, bool)) error {
	emit(Rank{-entry.Sessions, entry.Page}, true)
	return nil
}

// RankingReduce emits the entry of a rank.
func RankingReduce(rank Rank, _ iter.Seq[bool], emit func(Entry)) error {
	emit(Entry{rank.Page, -rank.NegatedSessions})
	return nil
}

func main() {}
