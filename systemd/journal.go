package systemd

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
)

// LogHandler writes text to w, or entries with fields to the journal if that is where w leads.
func LogHandler(w io.Writer, level slog.Leveler) slog.Handler {
	text := slog.NewTextHandler(w, &slog.HandlerOptions{Level: level})
	if isJournal, _ := journal.StderrIsJournalStream(); isJournal && w == io.Writer(os.Stderr) {
		return journalHandler{text: text}
	}
	return text
}

// journalHandler gives each attribute a field, such as SWIMD_CAUSE, and also
// keeps it in the message, which is all that journalctl shows by default.
type journalHandler struct {
	text  slog.Handler // for when the journal refuses
	attrs []slog.Attr
}

var notInFieldName = regexp.MustCompile(`[^A-Z0-9]`)

func (h journalHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.text.Enabled(ctx, level)
}

func (h journalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return journalHandler{h.text.WithAttrs(attrs), slices.Concat(h.attrs, attrs)}
}

// WithGroup flattens: the journal's fields do not nest.
func (h journalHandler) WithGroup(string) slog.Handler { return h }

func (h journalHandler) Handle(ctx context.Context, record slog.Record) error {
	whole := record.Clone()
	whole.AddAttrs(h.attrs...)
	fields := map[string]string{"SYSLOG_IDENTIFIER": "swimd", "SWIMD_EVENT": record.Message}
	for attr := range whole.Attrs {
		fields["SWIMD_"+notInFieldName.ReplaceAllString(strings.ToUpper(attr.Key), "_")] = attr.Value.Resolve().String()
	}
	if journal.Send(strings.TrimSpace(record.Message+" "+attrText(ctx, whole)), priority(record.Level), fields) != nil {
		return h.text.Handle(ctx, record)
	}
	return nil
}

// attrText returns a record's attributes as the text log quotes them.
func attrText(ctx context.Context, record slog.Record) string {
	var line bytes.Buffer
	record.Message = ""
	_ = slog.NewTextHandler(&line, nil).Handle(ctx, record) // a buffer cannot fail
	_, attrs, _ := strings.Cut(line.String(), ` msg="" `)
	return attrs
}

func priority(level slog.Level) journal.Priority {
	switch {
	case level >= slog.LevelError:
		return journal.PriErr
	case level >= slog.LevelWarn:
		return journal.PriWarning
	case level >= slog.LevelInfo:
		return journal.PriInfo
	}
	return journal.PriDebug
}
