package environ

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpconsole/engine/platform"
)

// Certificates returns the absolute paths of the files and directories of certificates that the variables name.
func Certificates(pairs []string) (paths []string) {
	for _, pair := range Select(platform.Current, CertificatePaths, pairs) {
		_, value, _ := strings.Cut(pair, "=")
		paths = append(paths, filepath.SplitList(value)...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// Roots returns the authorities that the system trusts, with those that the variables of OpenSSL, curl, Python and Node.js add.
// It returns nil, which stands for the system's alone, if none is set. A file that cannot be read adds nothing.
func Roots(getenv func(string) string) *x509.CertPool {
	files := []string{getenv("SSL_CERT_FILE"), getenv("CURL_CA_BUNDLE"), getenv("REQUESTS_CA_BUNDLE"), getenv("NODE_EXTRA_CA_CERTS")}
	for _, dir := range filepath.SplitList(getenv("SSL_CERT_DIR")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	files = slices.DeleteFunc(slices.Compact(files), func(file string) bool { return file == "" })
	if len(files) == 0 {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, file := range files {
		bundle, _ := os.ReadFile(file)
		roots.AppendCertsFromPEM(bundle)
	}
	return roots
}
