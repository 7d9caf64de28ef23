package registry

import (
	"errors"
	"fmt"

	"github.com/swimd/swimd/internal/catalog"
)

// The kinds of refusal, for errors.Is. An error's own text gives the cause and the remedy.
var (
	ErrInvalid   = errors.New("invalid")
	ErrForbidden = errors.New("forbidden") // a command check from the API
	ErrNotFound  = errors.New("not found")
	ErrConflict  = errors.New("conflict") // the id is the config file's, or has no ttl to renew
	ErrLimit     = errors.New("limit")
	ErrStorage   = errors.New("storage") // the disk refused, or the agent is stopping; nothing changed
)

// refusal gives an error a kind without changing its text.
type refusal struct{ kind, cause error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{r.kind, r.cause} }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

// classify gives the catalog's verdict on a value its kind.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, catalog.ErrTooLarge):
		return refusal{ErrLimit, err}
	}
	return refusal{ErrInvalid, err}
}
