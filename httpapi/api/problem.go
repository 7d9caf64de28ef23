package api

// Problem is the body of every error: an RFC 9457 problem document.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	// Detail names the cause and the remedy.
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }
