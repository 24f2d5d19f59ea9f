// Package page shows a job in a browser: live from a [Server], or afterwards
// from the file that [WriteReport] saves.
//
// Every worker process links this package, so it does nothing at start-up.
package page

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"mapreduce/mr/status"
)

const (
	// requestTimeout limits the time to read a request.
	requestTimeout = 5 * time.Second
	// closeTimeout limits how long Close waits for a stalled client.
	closeTimeout = time.Second
)

// A Server serves the status page, and its data as status.json and metrics,
// below a URL that cannot be guessed. All routes are read-only.
type Server struct {
	getSnapshot func(detail bool) status.Snapshot
	token       string
	url         string
	httpServer  http.Server

	closing   chan struct{}
	closeOnce sync.Once
	serving   sync.RWMutex // read-locked by each request, and locked permanently by Close
}

// Serve listens on addr, a host:port whose port may be 0.
//
// getSnapshot is called concurrently until Close returns. Its results must not be
// modified afterwards.
func Serve(addr string, getSnapshot func(detail bool) status.Snapshot) (*Server, error) {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("serving the status page: %w; give a free host:port, or localhost:0 for any port", err)
	}
	s := newServer(getSnapshot)
	s.url = "http://" + formatReachableAddress(l.Addr().(*net.TCPAddr)) + "/" + s.token + "/"
	go s.httpServer.Serve(l)
	return s, nil
}

func newServer(getSnapshot func(detail bool) status.Snapshot) *Server {
	s := &Server{getSnapshot: getSnapshot, token: strings.ToLower(rand.Text()), closing: make(chan struct{})}
	s.httpServer = http.Server{
		Handler:                      http.HandlerFunc(s.handleRequest),
		ReadTimeout:                  requestTimeout,
		MaxHeaderBytes:               64 << 10,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     log.New(io.Discard, "", 0), // stderr is for the job
	}
	return s
}

// formatReachableAddress returns addr as host:port, with the host name in place of an
// unspecified IP address.
func formatReachableAddress(addr *net.TCPAddr) string {
	if name, err := os.Hostname(); err == nil && addr.IP.IsUnspecified() {
		return net.JoinHostPort(name, strconv.Itoa(addr.Port))
	}
	return addr.String()
}

// URL returns the address of the page. It contains the access token.
func (s *Server) URL() string { return s.url }

// Close sends one last snapshot to each open page, so that it shows how the job
// ended, and stops the server. It is idempotent.
func (s *Server) Close() (err error) {
	s.closeOnce.Do(func() {
		close(s.closing)
		closeTimer := time.AfterFunc(closeTimeout, func() { s.httpServer.Close() })
		defer closeTimer.Stop()
		s.serving.Lock()
		err = s.httpServer.Close()
	})
	return err
}

func (s *Server) handleRequest(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")
	token, name, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1 {
		http.Error(w, "Open the whole URL that the job printed when it started.", http.StatusNotFound)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		h.Set("Allow", "GET, HEAD")
		http.Error(w, "The status page is read-only.", http.StatusMethodNotAllowed)
		return
	}
	if !s.serving.TryRLock() {
		http.Error(w, "The job has ended.", http.StatusServiceUnavailable)
		return
	}
	defer s.serving.RUnlock()

	switch {
	case !hasSlash: // the page's links are relative
		http.Redirect(w, r, "/"+s.token+"/", http.StatusFound)
	case name == "":
		h.Set("Content-Type", "text/html; charset=utf-8")
		w.Write(renderDocument(nil))
	case name == "events":
		s.streamUpdates(w, r)
	case name == "status.json":
		h.Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(newView(s.getSnapshot(r.URL.Query().Get("detail") != "0")))
	case name == "metrics":
		h.Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		w.Write(renderMetrics(s.getSnapshot(true)))
	default:
		http.NotFound(w, r)
	}
}
