package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A browser is one tab of headless Chromium, driven by the DevTools protocol
// over a pair of pipes.
type browser struct {
	commands  *os.File
	replies   *bufio.Reader
	session   string
	callCount int

	requests   []string // every URL that a page requested
	pageErrors []string // uncaught exceptions, and Content-Security-Policy violations
}

func startBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not in PATH")
	}
	// Not t.TempDir: Chromium's sockets need a short path, and its killed
	// children may still be writing while the directory is removed.
	dir, err := os.MkdirTemp("", "chromium")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	cmd := exec.Command(path, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir="+dir, "--remote-debugging-pipe", "about:blank")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	childCommands, commands := openPipe(t)
	replies, childReplies := openPipe(t)
	cmd.ExtraFiles = []*os.File{childCommands, childReplies}
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		cmd.Wait()
	})
	childReplies.Close()
	replies.SetDeadline(time.Now().Add(5 * time.Minute))

	b := &browser{commands: commands, replies: bufio.NewReader(replies)}
	tab := b.callMethod(t, "Target.createTarget", `{"url":"about:blank"}`).TargetID
	b.session = b.callMethod(t, "Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, tab)).SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.callMethod(t, domain+".enable", "{}")
	}
	b.setWidth(t, desktopWidth)
	return b
}

const desktopWidth, phoneWidth = 1200, 390

func (b *browser) setWidth(t *testing.T, width int) {
	b.callMethod(t, "Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":1400,"deviceScaleFactor":1,"mobile":%t}`, width, width == phoneWidth))
}

func openPipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

// A devToolsMessage has the relevant fields of any reply or event.
type devToolsMessage struct {
	ID     int
	Method string
	Params struct{ Request struct{ URL string } }
	Result devToolsResult
	Error  json.RawMessage
}

type devToolsResult struct {
	TargetID, SessionID string
	Result              struct{ Value string }
	ExceptionDetails    json.RawMessage
}

func (b *browser) receiveMessage(t *testing.T) (m devToolsMessage) {
	t.Helper()
	text, err := b.replies.ReadString(0)
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimSuffix(text, "\x00")), &m)
	}
	if err != nil || m.Error != nil || m.Result.ExceptionDetails != nil {
		t.Fatalf("Chromium replied %s (%v); earlier page errors: %v", text, err, b.pageErrors)
	}
	switch {
	case m.Method == "Network.requestWillBeSent":
		b.requests = append(b.requests, m.Params.Request.URL)
	case m.Method == "Runtime.exceptionThrown", m.Method == "Log.entryAdded" && strings.Contains(text, `"source":"security"`):
		b.pageErrors = append(b.pageErrors, text)
	}
	return m
}

func (b *browser) callMethod(t *testing.T, method, params string) devToolsResult {
	t.Helper()
	b.callCount++
	fmt.Fprintf(b.commands, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.callCount, b.session, method, params)
	for {
		if m := b.receiveMessage(t); m.ID == b.callCount {
			return m.Result
		}
	}
}

// openPage opens a page and waits until it shows a job.
func (b *browser) openPage(t *testing.T, url string) {
	t.Helper()
	b.requests = nil
	b.callMethod(t, "Page.navigate", fmt.Sprintf(`{"url":%q}`, url))
	b.waitUntil(t, fmt.Sprintf(`location.href == %q && $("#figures dd")`, url))
}

// evaluateScript returns the value of a JavaScript expression, in which $ is querySelector.
func (b *browser) evaluateScript(t *testing.T, expression string) string {
	t.Helper()
	quoted, _ := json.Marshal("(async $ => String(await (" + expression + ")))(s => document.querySelector(s))")
	return b.callMethod(t, "Runtime.evaluate", fmt.Sprintf(`{"expression":%s,"awaitPromise":true}`, quoted)).Result.Value
}

// waitUntil waits until a JavaScript expression is true.
func (b *browser) waitUntil(t *testing.T, condition string) {
	t.Helper()
	for b.evaluateScript(t, "new Promise(requestAnimationFrame).then(() => !!("+condition+"))") != "true" {
		if b.pageErrors != nil {
			t.Fatalf("waiting for %s: %v", condition, b.pageErrors)
		}
	}
}

// sendMouseEvent sends an event of the left button, at fractions of the timeline's size.
func (b *browser) sendMouseEvent(t *testing.T, event string, x, y float64) {
	t.Helper()
	b.sendMouseEventAt(t, event, b.getPoint(t, "#timeline", x, y))
}

func (b *browser) sendMouseEventAt(t *testing.T, event, point string) {
	t.Helper()
	b.callMethod(t, "Input.dispatchMouseEvent", fmt.Sprintf(`{"type":%q,%s,"button":"left","clickCount":1}`, event, point))
}

// getPoint returns the JSON members x and y for fractions of an element's size.
func (b *browser) getPoint(t *testing.T, selector string, x, y float64) string {
	t.Helper()
	return b.evaluateScript(t, fmt.Sprintf("(r => `\"x\":${r.x + r.width * %v},\"y\":${r.y + r.height * %v}`)($(%q).getBoundingClientRect())", x, y, selector))
}

func (b *browser) pressKey(t *testing.T, key string) {
	t.Helper()
	for _, event := range []string{"keyDown", "keyUp"} {
		b.callMethod(t, "Input.dispatchKeyEvent", fmt.Sprintf(`{"type":%q,"key":%q,"code":%[2]q,"windowsVirtualKeyCode":%d}`, event, key, map[string]int{"Tab": 9}[key]))
	}
}

// waitForText waits until the text of an element contains expected.
func (b *browser) waitForText(t *testing.T, selector, expected string) {
	t.Helper()
	b.waitUntil(t, fmt.Sprintf(`$(%q).innerText.replace(/\s+/g, " ").includes(%q)`, selector, expected))
}

// expectTrue checks a JavaScript expression.
func (b *browser) expectTrue(t *testing.T, condition string) {
	t.Helper()
	if b.evaluateScript(t, "!!("+condition+")") != "true" {
		t.Errorf("%s is false, expected true", condition)
	}
}

// expectText checks the visible text of an element.
func (b *browser) expectText(t *testing.T, selector string, expectedTexts ...string) {
	t.Helper()
	actual := b.evaluateScript(t, fmt.Sprintf(`(e => e.checkVisibility() ? e.innerText : "")($(%q))`, selector))
	for _, expected := range expectedTexts {
		if !strings.Contains(strings.Join(strings.Fields(actual), " "), strings.Join(strings.Fields(expected), " ")) {
			t.Errorf("%s has the text %q, expected it to contain %q", selector, actual, expected)
		}
	}
}

// hasColor reports whether any pixel of the timeline has a color of style.css.
func (b *browser) hasColor(t *testing.T, colorName string) bool {
	t.Helper()
	return b.evaluateScript(t, fmt.Sprintf(`(c => {
		const [r, g, b] = Uint8Array.from(getComputedStyle(c).getPropertyValue("--%s").match(/\w\w/g), h => parseInt(h, 16));
		const pixels = c.getContext("2d").getImageData(0, 0, c.width, c.height).data;
		return new Uint32Array(pixels.buffer).includes(new Uint32Array(Uint8Array.of(r, g, b, 255).buffer)[0]);
	})($("#timeline"))`, colorName)) == "true"
}
