package display

import (
	"fmt"
	"strings"

	"github.com/swimd/swimd/httpapi/api"
)

// Keys lists the keys by fingerprint.
func Keys(list api.Keys) string {
	t := Table{{"FINGERPRINT", "INSTALLED", "SEALING"}}
	total := list.Members + len(list.Absent)
	for _, key := range list.Keys {
		t.Add(key.Fingerprint, fmt.Sprintf("%d/%d", key.Installed, total), fmt.Sprintf("%d/%d", key.Sealing, total))
	}
	return t.String()
}

// KeyProgress is one line about a change of keys.
func KeyProgress(p api.KeyProgress) string {
	if p.Skipped != nil {
		return fmt.Sprintf("going on without %s: %s", p.Skipped.Member, p.Skipped.Reason)
	}
	return fmt.Sprintf("%-7s %s  %d/%d members", p.Step, p.Fingerprint, p.Done, p.Total)
}

// Findings lists doctor's findings, each remedy below its cause.
func Findings(findings []api.Finding) string {
	var t Table
	for _, f := range findings {
		verdict := string(f.Verdict)
		if f.Verdict == api.VerdictFail || f.Verdict == api.VerdictWarn {
			verdict = strings.ToUpper(verdict)
		}
		t.Add(verdict, f.Test, f.Peer, f.Detail)
		if f.Remedy != "" {
			t.Add("", "", "", "-> "+f.Remedy)
		}
	}
	return t.String()
}
