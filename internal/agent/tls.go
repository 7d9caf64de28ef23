package agent

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"

	"github.com/swimd/swimd/internal/config"
)

// certificate is the HTTP listener's, which a reload may renew.
type certificate struct {
	atomic.Pointer[tls.Certificate]
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.Load(), nil }

// loadCertificate returns nil if TLS is off.
func loadCertificate(cfg *config.Config) (*tls.Certificate, error) {
	if cfg.TLSCert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(string(cfg.TLSCert), string(cfg.TLSKey))
	if err != nil {
		return nil, fmt.Errorf("cannot use tls_cert %s with tls_key %s: %w", cfg.TLSCert, cfg.TLSKey, err)
	}
	return &pair, nil
}
