package miniotest

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// A Fault is what a [Proxy] does with one request.
type Fault int

// The faults. Those from LoseReply on let the server carry out the request.
const (
	NoFault     Fault = iota
	Deny              // 403 AccessDenied
	Throttle          // 503 SlowDown
	FailRequest       // 500 InternalError
	Reset             // the connection is closed
	Stall             // no reply until the client disconnects
	LoseReply         // the connection is closed instead of the reply
	Truncate          // the connection is closed within the body of the reply
)

// A Policy chooses the fault for a request, and may delay it. It is called concurrently.
type Policy func(request *http.Request) Fault

// A Proxy forwards requests to a [Server]. It must be closed.
type Proxy struct {
	URL string

	server    *httptest.Server
	transport *http.Transport
	policy    atomic.Pointer[Policy]
}

// StartProxy returns a proxy for s that injects no fault yet.
func (s *Server) StartProxy() *Proxy {
	target, _ := url.Parse(s.URL)
	p := &Proxy{transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}
	forwarder := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { // the signature covers the Host header, which stays
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		},
		Transport: p.transport, ErrorLog: log.New(io.Discard, "", 0),
	}
	p.SetPolicy(nil)
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		injectFault((*p.policy.Load())(request), forwarder, w, request)
	}))
	p.URL = p.server.URL
	return p
}

// SetPolicy applies policy, or none if it is nil, to later requests.
func (p *Proxy) SetPolicy(policy Policy) {
	if policy == nil {
		policy = func(*http.Request) Fault { return NoFault }
	}
	p.policy.Store(&policy)
}

// Close ends all requests.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
	p.transport.CloseIdleConnections()
}

func injectFault(fault Fault, forwarder http.Handler, w http.ResponseWriter, request *http.Request) {
	writeError := func(status int, code string) {
		io.Copy(io.Discard, request.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected fault</Message></Error>", code)
	}
	switch fault {
	case NoFault:
		forwarder.ServeHTTP(w, request)
	case Deny:
		writeError(http.StatusForbidden, "AccessDenied")
	case Throttle:
		writeError(http.StatusServiceUnavailable, "SlowDown")
	case FailRequest:
		writeError(http.StatusInternalServerError, "InternalError")
	case Stall:
		io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
	case LoseReply:
		forwarder.ServeHTTP(httptest.NewRecorder(), request)
		panic(http.ErrAbortHandler)
	case Truncate:
		forwarder.ServeHTTP(truncatingWriter{w}, request)
	case Reset:
		panic(http.ErrAbortHandler)
	}
}

// A truncatingWriter sends half of the first write.
type truncatingWriter struct{ http.ResponseWriter }

func (w truncatingWriter) Write(data []byte) (int, error) {
	w.ResponseWriter.Write(data[:len(data)/2])
	http.NewResponseController(w.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}
