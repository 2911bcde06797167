package main

import "mcpconsole/engine/config"

// On Windows a new file takes the access list of its directory, so an administrator leaves nothing that the user cannot open.

func refuseRoot(config.Home) error { return nil }

func becomeOwner(config.Home) error { return nil }

func checkOwners(config.Home) error { return nil }

func withOwnerHint(err error, _ config.Home) error { return err }
