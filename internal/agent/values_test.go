package agent_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

func put(t *testing.T, a *agenttest.Agent, key, value string) {
	t.Helper()
	_, err := a.Client.PutValue(t.Context(), key, []byte(value), client.Condition{})
	check(t, err)
}

// absent is what waitValue calls a key that does not exist.
const absent = "(absent)"

// waitValue waits until an agent holds exactly these versions of a key, the winner first.
func waitValue(t *testing.T, a *agenttest.Agent, key string, want ...string) {
	t.Helper()
	agenttest.Eventually(t, func() error {
		versions, err := a.Client.Versions(t.Context(), key)
		var got []string
		if p, ok := errors.AsType[*api.Problem](err); ok && p.Status == http.StatusNotFound {
			got, err = []string{absent}, nil
		}
		for _, v := range versions {
			got = append(got, string(v.ValueBytes()))
		}
		if err == nil && fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			err = fmt.Errorf("%s holds %.40q for %s, not %.40q", a.Name, got, key, want)
		}
		return err
	})
}

func TestAValueIsWrittenOnAnyMemberAndReadOnAll(t *testing.T) {
	t.Parallel()
	cluster := agenttest.Cluster(t, "a", "b")
	a, b := cluster[0], cluster[1]
	put(t, a, "config:theme", "dark")
	waitValue(t, b, "config:theme", "dark")
	put(t, b, "config:theme", "light")
	put(t, b, "a//b/../c", "")
	waitValue(t, a, "config:theme", "light")
	check(t, a.Client.DeleteValue(t.Context(), "config:theme", client.Condition{}))
	waitValue(t, b, "config:theme", absent)

	late := agenttest.New(t, "late").Joining(a).Start()
	waitValue(t, late, "a//b/../c", "")
	late.Kill()
	waitValue(t, late.Start(), "a//b/../c", "")
	if list, err := late.Client.Values(t.Context(), ""); err != nil || len(list) != 1 || list[0].Origin != "b" {
		t.Errorf("the list is %+v, %v", list, err)
	}
}
