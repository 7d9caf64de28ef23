//go:build e2e

package e2e

import (
	"testing"

	"github.com/swimd/swimd/internal/manual/reader"
)

func TestTheManualsCurlAndDigCommandsWork(t *testing.T) { reader.TypeAll(t, true) }
