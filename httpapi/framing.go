package httpapi

import (
	"bytes"
	"net/http"
	"strings"
	"sync"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/feed"
)

// framing is one of the two ways to put the feed, or a group's stream, on the wire.
type framing struct {
	contentType string
	opening     string
	// quiet keeps a stream alive, and tells the cursor if it can without making an item.
	quiet func(cursor string) string
	// start writes what goes before a frame's JSON, and returns the part of the JSON that follows.
	start func(*bytes.Buffer, feed.Frame) []byte
	end   string
}

var sse = framing{
	contentType: "text/event-stream",
	opening:     "retry: 1000\n",
	quiet: func(cursor string) string {
		if cursor == "" {
			return ":\n\n"
		}
		return "id: " + cursor + "\n\n"
	},
	start: func(out *bytes.Buffer, f feed.Frame) []byte {
		if f.Cursor != "" {
			out.WriteString("id: " + f.Cursor + "\n")
		}
		out.WriteString("data: ")
		return f.JSON
	},
	end: "\n\n",
}

var ndjson = framing{
	contentType: api.NDJSON,
	// A space joins the next line, where an empty line would trip a reader that parses each.
	quiet: func(string) string { return " " },
	start: func(out *bytes.Buffer, f feed.Frame) []byte {
		if f.Cursor == "" {
			return f.JSON
		}
		out.WriteString(`{"cursor":"` + f.Cursor + `",`)
		return f.JSON[1:]
	},
	end: "\n",
}

func framingFor(r *http.Request) framing {
	if strings.Contains(strings.ToLower(r.Header.Get("Accept")), "ndjson") {
		return ndjson
	}
	return sse
}

// frameBuffers are held only while writing, so a reader that waits costs none.
var frameBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// largeFrame is the size from which a frame, which all its readers share, is not copied for each.
const largeFrame = 32 << 10

// fullBuffer is how much is gathered before it is written, and so bounds the copy that a stalled reader holds.
const fullBuffer = 64 << 10

// send puts the frames in few writes.
func (f framing) send(out stream, frames []feed.Frame) bool {
	if len(frames) == 0 {
		return true
	}
	buf := frameBuffers.Get().(*bytes.Buffer)
	defer frameBuffers.Put(buf)
	buf.Reset()
	for _, frame := range frames {
		if buf.Len() >= fullBuffer {
			if !out.send(buf.Bytes()) {
				return false
			}
			buf.Reset()
		}
		if json := f.start(buf, frame); len(json) < largeFrame && frame.Rest == nil {
			buf.Write(json)
		} else if out.send(buf.Bytes(), json) {
			buf.Reset()
		} else {
			return false
		}
		if frame.Rest != nil {
			for part := range frame.Rest {
				if !out.send(part) {
					return false
				}
			}
		}
		buf.WriteString(f.end)
	}
	return out.send(buf.Bytes())
}
