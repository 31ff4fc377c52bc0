package security

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// Masked stands in for a secret value.
const Masked = "[secret]"

// minSecretLength keeps placeholder keys such as "ollama" from blanking ordinary words.
const minSecretLength = 8

// fewSecrets are quicker to search for one by one.
const fewSecrets = 32

// sieve has a bit for each piece of a text, so that thousands of users' keys do not each take a search of it.
type sieve struct {
	bits  []uint64
	shift int
}

// sieveOf makes one that is fine enough to let about a dozen of so many secrets through by chance.
func sieveOf(text string, secrets int) *sieve {
	order := min(bits.Len(uint(len(text)))+min(bits.Len(uint(secrets/16)), 6), 26)
	s := &sieve{make([]uint64, 1<<order/64), 64 - order}
	for i := range len(text) - minSecretLength + 1 {
		at := s.place(text[i:])
		s.bits[at/64] |= 1 << (at % 64)
	}
	return s
}

func (s *sieve) place(piece string) uint64 {
	return binary.LittleEndian.Uint64([]byte(piece[:minSecretLength])) * 0x9e3779b97f4a7c15 >> s.shift
}

// mayHold goes by the secret's end, as keys share their beginnings.
func (s *sieve) mayHold(secret string) bool {
	at := s.place(secret[len(secret)-minSecretLength:])
	return s.bits[at/64]&(1<<(at%64)) != 0
}

// Mask replaces each of the known secret values in text.
func Mask(text string, secrets []string) string {
	var found []string
	var pieces *sieve
	if len(secrets) > fewSecrets && len(text) >= minSecretLength {
		pieces = sieveOf(text, len(secrets))
	}
	for _, secret := range secrets {
		if len(secret) >= minSecretLength && len(secret) <= len(text) && (pieces == nil || pieces.mayHold(secret)) && strings.Contains(text, secret) {
			found = append(found, secret)
		}
	}
	// Longest first, so that a secret which holds another is hidden whole.
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range found {
		text = strings.ReplaceAll(text, secret, Masked)
	}
	return text
}
