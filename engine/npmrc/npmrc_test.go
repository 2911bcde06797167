package npmrc

import "testing"

func TestOnlyRegistriesAreKept(t *testing.T) {
	for settings, want := range map[string]string{
		"registry = \"https://a.invalid/npm/\"\r\n_auth=SECRET\r\n":                 "registry=https://a.invalid/npm/\n",
		"@acme:registry=https://me:SECRET@a.invalid/@x?token=SECRET ; SECRET":       "@acme:registry=https://a.invalid/@x\n",
		"registry=https://a.invalid\nregistry=https://${TOKEN}@b.invalid":           "registry=https://b.invalid\n",
		"; registry=https://a.invalid\n//a.invalid/registry/:_authToken=SECRET":     "",
		"registry=https://a.invalid/${TOKEN}\n@a:registry=SECRET\n@b:registry=\nx=": "",
	} {
		if got := Format(Parse(settings)); got != want {
			t.Errorf("%q: got %q, want %q", settings, got, want)
		}
	}
}
