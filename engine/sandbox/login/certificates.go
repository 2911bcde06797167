package login

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"mcpconsole/engine/homedir"
)

// An authority signs the certificates with which the host answers a program. It serves one run, and its key stays in the host's memory.
type authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	own := newTemplate("mcpconsole login")
	own.IsCA = true
	own.KeyUsage = x509.KeyUsageCertSign
	signed, err := x509.CreateCertificate(rand.Reader, own, own, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(signed)
	return &authority{key, certificate}, err
}

func newTemplate(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(0, 1, 0), BasicConstraintsValid: true,
	}
}

// certificateFor returns a certificate for a host's name or address.
func (a *authority) certificateFor(host string) (tls.Certificate, error) {
	leaf := newTemplate("mcpconsole")
	leaf.KeyUsage = x509.KeyUsageDigitalSignature
	leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if address := net.ParseIP(host); address != nil {
		leaf.IPAddresses = []net.IP{address}
	} else {
		leaf.DNSNames = []string{host}
	}
	if host == localhost {
		leaf.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, leaf, a.certificate, key.Public(), a.key)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

// systemBundles lists where distributions keep the authorities that they trust.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// offerCertificates has the program trust the login's authority. The machine's own stay, for hooks, which reach servers directly.
func (l *Login) offerCertificates() error {
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.authority.certificate.Raw})
	for _, path := range append([]string{getenv(l.options.User.Environ, "SSL_CERT_FILE")}, systemBundles...) {
		if others, err := os.ReadFile(path); err == nil {
			bundle = append(bundle, others...)
			break
		}
	}
	path := l.path("certificates.pem")
	l.setenv("SSL_CERT_FILE", path)
	l.setenv("GIT_SSL_CAINFO", path)
	return os.WriteFile(path, bundle, 0o600)
}

// gitTLS returns how the user's git would check a server, and which certificate it would show. The repository has no say in that.
func (l *Login) gitTLS(origin string) (*tls.Config, error) {
	user := l.options.User
	settings := map[string]string{}
	listed, _ := user.output(l.ctx, "", "git", "config", "-z", "--get-urlmatch", "http", origin) // It fails if there are none.
	for entry := range strings.SplitSeq(listed, "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		settings[key] = value
	}
	file := func(variable, key string) string {
		if path := getenv(user.Environ, variable); path != "" {
			return path
		}
		return homedir.Expand(settings[key], getenv(user.Environ, "HOME"))
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	config.InsecureSkipVerify = getenv(user.Environ, "GIT_SSL_NO_VERIFY") != "" || settings["http.sslverify"] == "false"
	if path := file("GIT_SSL_CAINFO", "http.sslcainfo"); path != "" {
		bundle, err := os.ReadFile(path)
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, errors.Join(fmt.Errorf("%s holds no certificate", path), err)
		}
	}
	if path := file("GIT_SSL_CERT", "http.sslcert"); path != "" {
		key := file("GIT_SSL_KEY", "http.sslkey")
		if key == "" {
			key = path
		}
		pair, err := tls.LoadX509KeyPair(path, key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
