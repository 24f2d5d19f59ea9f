package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
)

var (
	//go:embed assets/body.html
	bodyHTML string
	//go:embed assets/style.css
	styleCSS string
	//go:embed assets/text.js
	textJS string
	//go:embed assets/patch.js
	patchJS string
	//go:embed assets/inspector.js
	inspectorJS string
	//go:embed assets/diagnosis.js
	diagnosisJS string
	//go:embed assets/job.js
	jobJS string
	//go:embed assets/timeline.js
	timelineJS string
	//go:embed assets/panels.js
	panelsJS string
	//go:embed assets/main.js
	mainJS string
)

// The Content-Security-Policy in documentTemplate allows only the embedded style and
// script, and connections only to the page's origin.
const documentTemplate = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src '%s'; script-src '%s'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>MapReduce</title>
<style>%s</style>
%s
<script type="application/json" id="saved">%s</script>
<script type="module">%s</script>
</html>
`

// renderDocument returns the HTML page. It displays viewJSON or, if that is nil,
// subscribes to the events of its server.
func renderDocument(viewJSON []byte) []byte {
	script := textJS + patchJS + jobJS + inspectorJS + timelineJS + diagnosisJS + panelsJS + mainJS
	return fmt.Appendf(nil, documentTemplate, computeCSPHash(styleCSS), computeCSPHash(script), styleCSS, bodyHTML, viewJSON, script)
}

func computeCSPHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
