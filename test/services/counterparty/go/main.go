// Checks checkpoints and proofs with Go's own transparency-log packages. It reads one JSON list of cases on standard
// input and prints, for each, "ok" or the error.
package main

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type testCase struct {
	Key        string
	Checkpoint string
	Witness    string // a verifier key whose cosignature must be present
	Older      string // a checkpoint that Path must prove consistent
	Record     string // a receipt's body that Path must prove included at Index
	Index      int64
	Path       []string
}

// cosigner verifies c2sp.org/tlog-cosignature signatures, which the note package leaves to its callers.
type cosigner struct {
	name string
	id   uint32
	key  ed25519.PublicKey
}

func (c cosigner) Name() string    { return c.name }
func (c cosigner) KeyHash() uint32 { return c.id }
func (c cosigner) Verify(text, signature []byte) bool {
	if len(signature) != 8+ed25519.SignatureSize {
		return false
	}
	message := fmt.Sprintf("cosignature/v1\ntime %d\n%s", binary.BigEndian.Uint64(signature), text)
	return ed25519.Verify(c.key, []byte(message), signature[8:])
}

func checkCosignature(checkpoint, verifierKey string) error {
	parts := strings.SplitN(verifierKey, "+", 3)
	id, _ := strconv.ParseUint(parts[1], 16, 32)
	key, _ := base64.StdEncoding.DecodeString(parts[2])
	if !bytes.HasPrefix(key, []byte{4}) {
		return errors.New("not a cosignature key")
	}
	_, err := note.Open([]byte(checkpoint), note.VerifierList(cosigner{parts[0], uint32(id), key[1:]}))
	return err
}

func openTree(checkpoint, verifierKey string) (tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(verifierKey)
	if err != nil {
		return tree, err
	}
	opened, err := note.Open([]byte(checkpoint), note.VerifierList(verifier))
	if err != nil {
		return tree, err
	}
	lines := strings.Split(opened.Text, "\n")
	if tree.N, err = strconv.ParseInt(lines[1], 10, 64); err != nil {
		return tree, err
	}
	tree.Hash, err = tlog.ParseHash(lines[2])
	return tree, err
}

func (c testCase) check() error {
	tree, err := openTree(c.Checkpoint, c.Key)
	if err != nil {
		return err
	}
	path := make([]tlog.Hash, len(c.Path))
	for i, node := range c.Path {
		if _, err := hex.Decode(path[i][:], []byte(node)); err != nil {
			return err
		}
	}
	switch {
	case c.Witness != "":
		return checkCosignature(c.Checkpoint, c.Witness)
	case c.Record != "":
		return tlog.CheckRecord(path, tree.N, tree.Hash, c.Index, tlog.RecordHash([]byte(c.Record)))
	case c.Older != "":
		older, err := openTree(c.Older, c.Key)
		if err != nil {
			return err
		}
		return tlog.CheckTree(path, tree.N, tree.Hash, older.N, older.Hash)
	}
	return nil
}

func main() {
	var cases []testCase
	if err := json.NewDecoder(os.Stdin).Decode(&cases); err != nil {
		log.Fatal(err)
	}
	for _, c := range cases {
		if err := c.check(); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("ok")
		}
	}
}
