package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"time"
)

const (
	caFile      = "ca.pem"
	wrongCAFile = "wrong-ca.pem"
	certFile    = "server.pem"
	keyFile     = "server.key"
)

type certificate struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

func writeCertificates(dir string) error {
	ca, err := issue("Caisson test CA", nil)
	if err != nil {
		return err
	}
	wrong, err := issue("Another CA", nil)
	if err != nil {
		return err
	}
	server, err := issue("localhost", ca)
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(server.key)
	if err != nil {
		return err
	}
	write := func(name, kind string, der []byte) error {
		return os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	return errors.Join(write(caFile, "CERTIFICATE", ca.Raw), write(wrongCAFile, "CERTIFICATE", wrong.Raw),
		write(certFile, "CERTIFICATE", server.Raw), write(keyFile, "PRIVATE KEY", key))
}

// issue makes a server's certificate or, without an issuer, an authority's.
func issue(name string, issuer *certificate) (*certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
		BasicConstraintsValid: true,
	}
	if issuer == nil {
		template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
		issuer = &certificate{template, key}
	} else {
		template.DNSNames = []string{name}
		template.KeyUsage = x509.KeyUsageDigitalSignature
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, &key.PublicKey, issuer.key)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(der)
	return &certificate{parsed, key}, err
}
