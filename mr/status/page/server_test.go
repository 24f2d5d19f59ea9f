package page

import (
	"bufio"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mapreduce/mr/status"
)

func sendRequest(t *testing.T, method, url string) *http.Response {
	t.Helper()
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response
}

func getBody(t *testing.T, url string) string {
	t.Helper()
	response := sendRequest(t, "GET", url)
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s, %v", url, response.Status, err)
	}
	return string(text)
}

func TestRoutesRequireTokenAndAreReadOnly(t *testing.T) {
	src := newSnapshotSource(newSmallSnapshot())
	s, other := src.startServer(t), src.startServer(t)
	root := strings.TrimSuffix(s.URL(), s.token+"/")
	for _, name := range []string{"", "events", "status.json", "metrics"} {
		expectStatus := func(method, url string, expected int) {
			if actual := sendRequest(t, method, url).StatusCode; actual != expected {
				t.Errorf("%s %s: got %d, expected %d", method, url, actual, expected)
			}
		}
		for _, wrong := range []string{"", "/", other.token + "/", s.token[1:] + "/", s.token + "x/"} {
			expectStatus("GET", root+wrong+name, http.StatusNotFound)
		}
		expectStatus("GET", s.URL()+name, http.StatusOK)
		expectStatus("HEAD", s.URL()+name, http.StatusOK)
		expectStatus("POST", s.URL()+name, http.StatusMethodNotAllowed)
	}
	if actual := sendRequest(t, "GET", root+s.token).Request.URL.String(); actual != s.URL() {
		t.Errorf("the URL without its last slash led to %s", actual)
	}
}

func TestJSON(t *testing.T) {
	expected := newSmallSnapshot()
	s := newSnapshotSource(expected).startServer(t)
	var actual, brief view
	if err := json.Unmarshal([]byte(getBody(t, s.URL()+"status.json")), &actual); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(actual.Snapshot, expected) || actual.Diagnosis.Times.App != 15 {
		t.Errorf("got %+v, expected %+v and its diagnosis", actual, expected)
	}
	if err := json.Unmarshal([]byte(getBody(t, s.URL()+"status.json?detail=0")), &brief); err != nil || brief.Attempts != nil || brief.App != expected.App {
		t.Errorf("without detail: %+v, %v", brief, err)
	}
}

func TestMetrics(t *testing.T) {
	job := newSmallSnapshot()
	job.Counters = map[string]int64{"a\\b\"c\nd\té": -3, "\xfe": 1, "\xff": 2, "large": 1<<53 + 1}
	lines := strings.Split(getBody(t, newSnapshotSource(job).startServer(t).URL()+"metrics"), "\n")
	for _, expected := range []string{
		`# TYPE mapreduce_tasks gauge`,
		`mapreduce_state{state="running"} 1`,
		`mapreduce_state{state="failed"} 0`,
		`mapreduce_phase_left_seconds 1.75`,
		`mapreduce_workers 2`,
		`mapreduce_worker_seconds{activity="app"} 15`,
		`mapreduce_app_counter{name="large"} 9007199254740993`,
		`mapreduce_backups 1`,
		`mapreduce_tasks_done{phase="map"} 4`,
		`mapreduce_read_bytes{phase="map"} 4000000`,
		`mapreduce_attempts{outcome="lost"} 1`,
		`mapreduce_partition_bytes{partition="1"} 2500`,
		`mapreduce_app_counter{name="a\\b\"c\nd` + "\t" + `é"} -3`,
		`mapreduce_app_counter{name="\"\\xfe\""} 1`,
		`mapreduce_app_counter{name="\"\\xff\""} 2`,
	} {
		if !slices.Contains(lines, expected) {
			t.Errorf("no line %s", expected)
		}
	}
	if last := lines[len(lines)-1]; last != "" {
		t.Errorf("the last line, %q, has no line end", last)
	}
}

func TestUpdatesContainOnlyChangedAttempts(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var previous []status.Attempt
	for range 500 {
		now := make([]status.Attempt, r.IntN(8))
		for i := range now {
			now[i].Task = 1 + r.IntN(2)
		}
		u := newUpdate(previous, status.Snapshot{Attempts: now})
		previous = append(previous, make([]status.Attempt, u.Total)...)[:u.Total]
		for i, at := range u.Indexes {
			if previous[at] == u.Attempts[i] {
				t.Fatalf("attempt %d was sent again", at)
			}
			previous[at] = u.Attempts[i]
		}
		if !slices.Equal(previous, now) {
			t.Fatalf("got %v, expected %v", previous, now)
		}
	}
}

func TestStreamEndsWithTheFinalState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := newSnapshotSource(newSmallSnapshot())
		s, w := newServer(src.getSnapshot), httptest.NewRecorder()
		done := make(chan struct{})
		go func() {
			s.handleRequest(w, httptest.NewRequest("GET", "/"+s.token+"/events", nil))
			close(done)
		}()
		time.Sleep(updateInterval * 3 / 2)
		src.current.Store(&status.Snapshot{State: status.Succeeded})
		s.Close()
		<-done
		var states []status.State
		for event := range strings.SplitSeq(strings.TrimSpace(w.Body.String()), "\n\n") {
			var u update
			if err := json.Unmarshal([]byte(strings.TrimPrefix(event, "data: ")), &u); err != nil {
				t.Fatal(err)
			}
			states = append(states, u.State)
		}
		if expected := []status.State{status.Running, status.Running, status.Succeeded}; !slices.Equal(states, expected) {
			t.Errorf("got %v, expected %v", states, expected)
		}
	})
}

func TestCloseDoesNotWaitForAStalledReader(t *testing.T) {
	t.Parallel()
	s := newSnapshotSource(status.Snapshot{Error: strings.Repeat("x", 16<<20)}).startServer(t)
	stalled := bufio.NewReader(sendRequest(t, "GET", s.URL()+"events").Body)
	if err := s.Close(); err != nil {
		t.Error(err)
	}
	if _, err := io.Copy(io.Discard, stalled); err == nil {
		t.Error("the stream was not aborted")
	}
}

func TestErrorsNameAddressOrPath(t *testing.T) {
	src := newSnapshotSource(newSmallSnapshot())
	usedURL, _ := url.Parse(src.startServer(t).URL())
	for _, addr := range []string{usedURL.Host, "8080"} {
		if _, err := Serve(addr, src.getSnapshot); err == nil || !strings.Contains(err.Error(), addr) || !strings.Contains(err.Error(), "localhost:0") {
			t.Errorf("Serve(%q): %v", addr, err)
		}
	}
	path := filepath.Join(t.TempDir(), "missing", "report.html")
	if err := WriteReport(path, newSmallSnapshot()); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("WriteReport: %v", err)
	}
}

func TestUnspecifiedAddressUsesHostName(t *testing.T) {
	host, _ := os.Hostname()
	if actual := formatReachableAddress(&net.TCPAddr{IP: net.IPv6unspecified, Port: 80}); actual != host+":80" {
		t.Errorf("got %s", actual)
	}
}

// BenchmarkUpdate compares a page's first update with each later one.
func BenchmarkUpdate(b *testing.B) {
	job := newHugeSnapshot()
	for name, previous := range map[string][]status.Attempt{"first": nil, "later": job.Attempts[:len(job.Attempts)-1000]} {
		b.Run(name, func(b *testing.B) {
			var data []byte
			for b.Loop() {
				data, _ = json.Marshal(newUpdate(previous, job))
			}
			b.ReportMetric(float64(len(data)), "bytes")
		})
	}
}
