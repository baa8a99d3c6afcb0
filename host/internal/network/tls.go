package network

import (
	"crypto/tls"
	"crypto/x509"
	"errors"

	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/textfile"
	"github.com/caisson-dts/caisson/sdk"
)

const maxAuthorities = 16 << 20

// tlsConfig returns nil when TLS is disabled.
func tlsConfig(e task.Endpoint) (*tls.Config, error) {
	if e.TLS == task.TLSDisable {
		return nil, nil
	}
	cfg := &tls.Config{ServerName: e.Host, MinVersion: tls.VersionTLS12, DynamicRecordSizingDisabled: true}
	if e.TLS != task.TLSVerifyCA && e.TLS != task.TLSVerifyFull {
		cfg.InsecureSkipVerify = true // these modes encrypt, and promise nothing more
		return cfg, nil
	}
	if e.CAPath != "" {
		pem, err := textfile.Read(e.CAPath, maxAuthorities)
		if err != nil {
			return nil, sdk.Errorf(sdk.CodeConfig, "read ssl_ca_path: %v", err)
		}
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM(pem) {
			return nil, sdk.Errorf(sdk.CodeConfig, "ssl_ca_path %s holds no PEM certificate", e.CAPath)
		}
	}
	if e.TLS == task.TLSVerifyCA {
		// crypto/tls cannot skip the name alone, so the chain is checked here.
		cfg.InsecureSkipVerify = true
		cfg.VerifyConnection = func(state tls.ConnectionState) error {
			opts := x509.VerifyOptions{Roots: cfg.RootCAs, Intermediates: x509.NewCertPool()}
			for _, cert := range state.PeerCertificates[1:] {
				opts.Intermediates.AddCert(cert)
			}
			_, err := state.PeerCertificates[0].Verify(opts)
			return err
		}
	}
	return cfg, nil
}

func handshakeError(address string, err error) error {
	fix := ""
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		fix = "; connect by a name in the certificate, or use ssl_mode verify_ca"
	} else if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		fix = "; set ssl_ca_path to the authority that signed the server's certificate"
	}
	return sdk.Errorf(sdk.CodeConnection, "start TLS with %s: %v%s", address, err, fix)
}
