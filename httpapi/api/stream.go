package api

import "time"

// NDJSON is the media type of a stream with one JSON object on each line.
const NDJSON = "application/x-ndjson"

// KeepAlive is the longest that an open feed stays silent.
const KeepAlive = 15 * time.Second

// Line is an item of the feed as NDJSON carries it.
type Line struct {
	// Cursor, passed as since=, resumes the feed after this item.
	Cursor string `json:"cursor"`
	Item
}
