package swim

import "errors"

// Errors of Forget.
var (
	ErrUnknownMember = errors.New("no such member")
	ErrMemberLive    = errors.New("only a member that has failed or left can be forgotten")
)
