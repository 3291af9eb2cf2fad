package node

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// OpenSSL's keywords, by what a cipher is made of.
const (
	ecdheECDSA = " ECDHE EECDH kECDHE kEECDH ECDH ECDSA aECDSA"
	ecdheRSA   = " ECDHE EECDH kECDHE kEECDH ECDH aRSA"
	staticRSA  = " RSA kRSA aRSA"
	aes128GCM  = " AES AES128 AESGCM TLSv1.2"
	aes256GCM  = " AES AES256 AESGCM TLSv1.2"
	chacha20   = " CHACHA20 TLSv1.2"
	aes128SHA  = " AES AES128 CBC SHA SHA1"
	aes256SHA  = " AES AES256 CBC SHA SHA1"
	aes128SHA2 = " AES AES128 CBC SHA256 TLSv1.2"
	// recommended marks the ciphers that crypto/tls offers unasked.
	recommended = " DEFAULT HIGH ALL"

	// absentKeywords stand for no cipher of ours, so excluding them is always honoured.
	absentKeywords = "NULL aNULL eNULL EXP EXPORT LOW MEDIUM MD5 RC2 RC4 DES 3DES IDEA SEED CAMELLIA ARIA AESCCM AESCCM8 " +
		"PSK SRP DSS aDSS DH DHE EDH kDHE kEDH ADH AECDH SHA384 SSLv2"
)

// ciphers lists those of TLS 1.2 and older, each with OpenSSL's name and keywords for it.
var ciphers = []struct {
	id    uint16
	names string
}{
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256" + ecdheECDSA + aes128GCM + recommended},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384" + ecdheECDSA + aes256GCM + recommended},
	{tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305" + ecdheECDSA + chacha20 + recommended},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, "ECDHE-ECDSA-AES128-SHA TLSv1 TLSv1.0" + ecdheECDSA + aes128SHA + recommended},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, "ECDHE-ECDSA-AES256-SHA TLSv1 TLSv1.0" + ecdheECDSA + aes256SHA + recommended},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256, "ECDHE-ECDSA-AES128-SHA256" + ecdheECDSA + aes128SHA2},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256" + ecdheRSA + aes128GCM + recommended},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384" + ecdheRSA + aes256GCM + recommended},
	{tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305" + ecdheRSA + chacha20 + recommended},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, "ECDHE-RSA-AES128-SHA TLSv1 TLSv1.0" + ecdheRSA + aes128SHA + recommended},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, "ECDHE-RSA-AES256-SHA TLSv1 TLSv1.0" + ecdheRSA + aes256SHA + recommended},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256, "ECDHE-RSA-AES128-SHA256" + ecdheRSA + aes128SHA2},
	{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, "AES128-GCM-SHA256" + staticRSA + aes128GCM},
	{tls.TLS_RSA_WITH_AES_256_GCM_SHA384, "AES256-GCM-SHA384" + staticRSA + aes256GCM},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA, "AES128-SHA SSLv3" + staticRSA + aes128SHA},
	{tls.TLS_RSA_WITH_AES_256_CBC_SHA, "AES256-SHA SSLv3" + staticRSA + aes256SHA},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA256, "AES128-SHA256" + staticRSA + aes128SHA2},
}

// parseCiphers reads a list in OpenSSL's syntax, and returns nil for an empty one.
// Order is not kept, since crypto/tls has its own.
func parseCiphers(list string) ([]uint16, error) {
	terms := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(":, ", r) })
	var chosen, banned []uint16
	for _, term := range terms {
		if term[0] == '+' || term == "@STRENGTH" { // these only reorder
			continue
		}
		ids, err := matchCiphers(strings.TrimLeft(term, "!-"))
		switch {
		case err != nil:
			return nil, err
		case term[0] == '!':
			banned = append(banned, ids...)
		case term[0] == '-':
			chosen = without(chosen, ids)
		case len(ids) == 0:
			return nil, fmt.Errorf("no cipher of %s is supported; take it off the list", term)
		default:
			chosen = append(without(chosen, ids), ids...)
		}
	}
	if chosen = without(chosen, banned); len(chosen) == 0 && len(terms) > 0 {
		return nil, errors.New("it leaves no cipher")
	}
	return chosen, nil
}

func without(ids, unwanted []uint16) []uint16 {
	return slices.DeleteFunc(ids, func(id uint16) bool { return slices.Contains(unwanted, id) })
}

// matchCiphers returns the ciphers that answer to all of some names joined by "+".
func matchCiphers(term string) ([]uint16, error) {
	names := strings.Split(term, "+")
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		// A name with a dash is one cipher's, so it cannot stand for another of ours.
		return strings.Contains(name, "-") || hasWord(absentKeywords, name)
	})
	var ids []uint16
	for _, cipher := range ciphers {
		unknown = slices.DeleteFunc(unknown, func(name string) bool { return hasWord(cipher.names, name) })
		if !slices.ContainsFunc(names, func(name string) bool { return !hasWord(cipher.names, name) }) {
			ids = append(ids, cipher.id)
		}
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("the keyword %q is not supported; name the ciphers one by one", unknown[0])
	}
	return ids, nil
}

func hasWord(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

// checkTLS13Suites refuses a list that forbids a suite, since crypto/tls always offers all three.
func checkTLS13Suites(list string) error {
	for _, id := range []uint16{tls.TLS_AES_128_GCM_SHA256, tls.TLS_AES_256_GCM_SHA384, tls.TLS_CHACHA20_POLY1305_SHA256} {
		if name := tls.CipherSuiteName(id); list != "" && !slices.Contains(strings.Split(list, ":"), name) {
			return fmt.Errorf("tls-ciphersuites: %s cannot be turned off; list it too, or leave TLSv1.3 out of tls-protocols", name)
		}
	}
	return nil
}
