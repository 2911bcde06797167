package undo

// Content is encrypted with a key that lies beside the database. That does not stop someone who can read both. It keeps the secrets in
// a project's files from showing up in a search of the home directory, or in a copy of the database alone.

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const keyName = "key"

// createKey replaces the key in a store's directory, and returns once it is on disk.
func createKey(dir string) error {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	file, err := os.OpenFile(filepath.Join(dir, keyName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(key)
	return errors.Join(err, file.Sync(), file.Close())
}

func loadKey(dir string) (cipher.AEAD, error) {
	key, readErr := os.ReadFile(filepath.Join(dir, keyName))
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, errors.Join(readErr, err))
	}
	return cipher.NewGCMWithRandomNonce(block)
}
