package agent_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/httpapi/client"
	"github.com/swimd/swimd/internal/agenttest"
)

const checkedWeb = "[[service]]\nname = 'web'\nport = 1\ncheck.command = ['true']\n"

func TestAReloadAppliesTagsServicesSeedsAndTheLogLevel(t *testing.T) {
	t.Parallel()
	seed := agenttest.New(t, "seed").Start()
	a := agenttest.New(t, "a").Configure("log_level = 'error'\ntags.v = '1'\n" + checkedWeb)
	a.KeyFile = seed.KeyFile
	a.Start().WaitHealthy("web", 1)
	feed := a.Record()

	a.Configure(fmt.Sprintf("join = [%q]\ntags.v = '2'\n%scheck.interval = '1h'\n[[service]]\nname = 'db'\nport = 2", seed.Addr, checkedWeb))
	a.Signal(syscall.SIGHUP)
	a.WaitOutput("level=INFO msg=reloaded")
	seed.WaitHealthy("db", 1)
	if tags := a.Self().Tags; tags["v"] != "2" || strings.Contains(a.Output(), "agent started") {
		t.Errorf("tags %v", tags)
	}
	catchUp(a, feed)
	feed.Never(api.ServiceDown)
}

func TestABadFileChangesNothing(t *testing.T) {
	t.Parallel()
	a := agenttest.New(t, "a").Configure("tags.v = '1'\n" + checkedWeb).Start()
	a.Configure("tags.v = '2'\n[[service]]\nname = 'db'\nport = 99999").Signal(syscall.SIGHUP)
	a.WaitOutput("swimd.toml:2")
	waitProblem(t, a, "the last reload failed")
	a.WaitHealthy("web", 1)
	if tags := a.Self().Tags; tags["v"] != "1" {
		t.Errorf("tags %v", tags)
	}

	a.Configure("domain = 'consul'").Signal(syscall.SIGHUP)
	waitProblem(t, a, "need a restart: domain")
	if self := a.Self(); len(self.Problems) != 1 || self.Domain != "swim.internal" {
		t.Errorf("%+v", self)
	}
}

func TestHTTPIsServedOverTLSWithTheTokenOfTheDataFolder(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	check(t, err)
	pemFile := func(kind string, der []byte) string {
		return writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	a := agenttest.New(t, "a", "--tls-cert", pemFile("CERTIFICATE", donor.Certificate().Raw), "--tls-key", pemFile("PRIVATE KEY", key)).Start()

	token, err := os.ReadFile(filepath.Join(a.DataDir, "token"))
	check(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	remote := client.TCP(a.Self().HTTP, strings.TrimSpace(string(token)), &tls.Config{RootCAs: roots})
	defer remote.Close()
	_, err = remote.Register(t.Context(), "web", web)
	check(t, err)
}
