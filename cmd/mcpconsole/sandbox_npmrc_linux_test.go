package main

import (
	"os"
	"testing"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

func TestPackageManagersFindTheUsersRegistryAndNoToken(t *testing.T) {
	t.Parallel()
	toolchains := rig.Toolchains(t)
	registry := serveRegistry(t)
	h := rig.NewHome(t, scripted+"[network]\nallow = ['*']\n")
	h.Env = append(h.Env, "HTTP_PROXY="+registry, "HTTPS_PROXY="+registry, "NO_PROXY=127.0.0.1", "PATH="+toolchains+":"+os.Getenv("PATH"))
	const scope = "@acme:registry=https://acme.invalid/\n"
	h.Write("user/.npmrc", "registry="+registry+"/npm/\n//acme.invalid/:_authToken=MARKER\nemail=MARKER\n"+scope)
	h.Write("work/package.json", packageJSON)
	writeScript(h, "work/show", "cat ~/.npmrc")
	c := grantProject(h)
	wantEqual(t, "the file", resultOf(c, "./show").Get("output").Str, "registry="+registry+"/npm/\n"+scope)
	for _, install := range []string{"npm install --no-audit", "pnpm install", "bun install"} {
		wantIn(t, resultOf(c, "rm -rf node_modules; "+install+" && node_modules/.bin/greet").Raw, "hello from greet")
	}

	h = rig.NewHome(t, "")
	h.Write("user/.npmrc", "registry=https://me:MARKER@mirror.invalid/\n"+scope)
	wantIn(t, h.Run("check", "--project-granted", "npm install @acme/tool"), "mirror.invalid:443", "acme.invalid:443")
	h.Write("work/.npmrc", "registry=https://project.invalid/\n")
	wantIn(t, h.Run("check", "--project-granted", "yarn add left-pad"), "project.invalid:443")
}
