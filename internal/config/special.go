package config

// The grammars that serve only one or two settings.

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/quoitdb/quoit/internal/number"
)

// refusal is an error in Redis's words, which clients match, capitals and all.
type refusal string

func (r refusal) Error() string { return string(r) }

// looseInt reads an integer within bounds, allowing a '+' and leading zeroes.
func looseInt(arg string, least, most int64) (int64, bool) {
	n, err := strconv.ParseInt(arg, 10, 64)
	return n, err == nil && least <= n && n <= most
}

var addresses = list(func(args []string) ([]string, error) {
	if len(args) > 16 {
		return nil, refusal("Too many bind addresses specified.")
	}
	return args, nil
})

// savePoints is pairs of seconds and changes.
var savePoints = list(func(args []string) (words []string, _ error) {
	for i, arg := range args {
		n, ok := looseInt(arg, int64(1-i%2), max64)
		if !ok || len(args)%2 != 0 {
			return nil, refusal("Invalid save parameters")
		}
		words = append(words, strconv.FormatInt(n, 10))
	}
	return words, nil
})

var oomScores = list(func(args []string) (words []string, _ error) {
	if len(args) != 3 {
		return nil, errArgumentCount
	}
	for _, arg := range args {
		n, ok := looseInt(arg, -2000, 2000)
		if !ok {
			return nil, refusal("Invalid oom-score-adj-values, elements must be between -2000 and 2000.")
		}
		words = append(words, strconv.FormatInt(n, 10))
	}
	return words, nil
})

var percentiles = list(func(args []string) (words []string, _ error) {
	for _, arg := range args {
		p, ok := number.ParseFloat([]byte(arg))
		switch {
		case !ok:
			return nil, refusal("Invalid latency-tracking-info-percentiles parameters")
		case p < 0 || p > 100:
			return nil, refusal("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
		}
		words = append(words, strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%f", p), "0"), "."))
	}
	return words, nil
})

// primaryAddress is a host and a port, or no words for "no one".
var primaryAddress = list(func(args []string) ([]string, error) {
	if len(args) != 2 {
		return nil, errArgumentCount
	}
	if strings.EqualFold(args[0], "no") && strings.EqualFold(args[1], "one") {
		return nil, nil
	}
	port, ok := looseInt(args[1], 0, 65535)
	if !ok {
		return nil, refusal("Invalid master port")
	}
	return []string{args[0], strconv.FormatInt(port, 10)}, nil
})

var shutdownFlags = someOf("default save nosave now force | safe failover").then(func(v *value) error {
	if slices.Contains(v.words, "save") && slices.Contains(v.words, "nosave") {
		return refusal("shutdown options SAVE and NOSAVE can't be used simultaneously")
	}
	return nil
})

var slotStats = someOf("no yes cpu net mem").then(func(v *value) error {
	if v.words[0] == "yes" || v.text == "cpu net mem" {
		*v = *wordsValue([]string{"yes"})
	}
	return nil
})

var classNamed = map[string]ClientClass{
	"normal": NormalClient, "replica": ReplicaClient, "slave": ReplicaClient, "pubsub": PubSubClient,
}

// outputLimits is groups of class, hard limit, soft limit and seconds. Classes
// that go unmentioned keep their limits.
var outputLimits = kind{wordsShape, func(args []string, old *value) (*value, error) {
	if len(args)%4 != 0 {
		return nil, refusal("Wrong number of arguments in buffer limit configuration.")
	}
	var limits [clientClasses]OutputLimit
	if old.limits != nil {
		limits = *old.limits
	}
	for group := range slices.Chunk(args, 4) {
		class, ok := classNamed[strings.ToLower(group[0])]
		if !ok {
			return nil, refusal("Invalid client class specified in buffer limit configuration.")
		}
		hard, hardOK := parseSize(group[1])
		soft, softOK := parseSize(group[2])
		seconds, secondsOK := looseInt(group[3], 0, max32)
		if !hardOK || !softOK || !secondsOK {
			return nil, refusal("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
		}
		limits[class] = OutputLimit{int64(min(hard, max64)), int64(min(soft, max64)), seconds}
	}
	v := &value{limits: &limits}
	for class, name := range [...]string{"normal", "slave", "pubsub"} {
		l := limits[class]
		v.text += fmt.Sprintf(" %s %d %d %d", name, l.HardBytes, l.SoftBytes, l.SoftSeconds)
	}
	v.text, v.words = v.text[1:], strings.Fields(v.text)
	return v, nil
}}

var eventClasses = scalar(stringShape, func(arg string) (*value, error) {
	// The letters in the order Redis prints them: those that A stands for,
	// those that it hides without including them, and the rest.
	const inAll, besideAll, others = "g$lshzxetda", "noc", "KEmSTIV"
	if strings.Trim(arg, "A"+inAll+besideAll+others) != "" {
		return nil, refusal("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
	}
	given := func(letters string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(arg, r) {
				return r
			}
			return -1
		}, letters)
	}
	if strings.Contains(arg, "A") || given(inAll) == inAll {
		return &value{text: "A" + given(others), unabridged: "A" + given(besideAll+others)}, nil
	}
	return &value{text: given(inAll + besideAll + others)}, nil
})

// directory resolves a relative path against the previous one, as Redis's chdir does.
var directory = kind{stringShape, func(args []string, old *value) (*value, error) {
	path := within(old.text, args[0])
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	return &value{text: path}, strerror(err)
}}

// strerror words a system error as C does.
func strerror(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		text := errno.Error()
		return refusal(strings.ToUpper(text[:1]) + text[1:])
	}
	return err
}

func baseName(name, noun string) kind {
	return anyText.then(func(v *value) error {
		if strings.ContainsAny(v.text, `/\`) {
			return fmt.Errorf("%s can't be a path, just a %s", name, noun)
		}
		return nil
	})
}

func notEmpty(name string) func(*value) error {
	return func(v *value) error {
		if v.text == "" {
			return fmt.Errorf("%s can't be empty", name)
		}
		return nil
	}
}

func ipAddress(version int) kind {
	return anyText.then(func(v *value) error {
		if ip, err := netip.ParseAddr(v.text); v.text != "" && (err != nil || ip.Is4() != (version == 4)) {
			return refusal(fmt.Sprintf("Invalid IPv%d address", version))
		}
		return nil
	})
}

func checkHostname(v *value) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-."
	switch {
	case len(v.text) >= 256:
		return refusal("Hostnames must be less than 256 characters")
	case strings.Trim(v.text, allowed) != "":
		return refusal("Hostnames may only contain alphanumeric characters, hyphens or dots")
	}
	return nil
}

func checkAnnouncedIP(v *value) error {
	if len(v.text) >= 46 {
		return refusal("Hostnames for cluster-announce-ip must be less than 46 characters")
	}
	if ip, err := netip.ParseAddr(v.text); err == nil && ip.Zone() == "" {
		return nil
	}
	return checkHostname(v)
}

func checkNodeName(v *value) error {
	if strings.ContainsFunc(v.text, func(r rune) bool {
		return r <= ' ' || r == 0x7f || strings.ContainsRune(`!"#$%&'()*+,:;<=>?@[\]^{|}~`, r)
	}) {
		return refusal("Announced human node name contained invalid character")
	}
	return nil
}

func checkSliceSize(v *value) error {
	if v.number&(v.number-1) != 0 {
		return refusal("array-slice-size must be a power of two")
	}
	return nil
}
