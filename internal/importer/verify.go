package importer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/progress"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/rebuild"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	maxExamples = 10
	maxSuspects = 50_000
	// A difference is looked at again after each of some pauses, which double.
	firstRecheck = 25 * time.Millisecond
	rechecks     = 6
	keysPerRead  = batchOps / 2
)

// subject is a key that is compared.
type subject struct {
	db        int
	key       []byte
	want, got digest
	// changing is set once the source has been seen to change it.
	changing bool
}

type verifier struct {
	*job
	ofSource, ofTarget keyReader
	// seen has the keys that have been compared.
	seen *ledger
	// next have yet to be read, and suspects to be read again.
	next, suspects []subject

	differences int
	examples    []string
}

func (j *job) verify(ctx context.Context) (err error) {
	v := &verifier{job: j, ofSource: keyReader{values: newWorkbench()}, ofTarget: keyReader{values: newWorkbench()}}
	defer v.ofSource.values.Close()
	defer v.ofTarget.values.Close()
	if v.seen, err = newLedger(j.TempDir, j.keys()); err != nil {
		return err
	}
	defer v.seen.close()
	if j.VerifyOnly && isFollowed(j.target) {
		v.ofTarget.held = followHold
		j.progress.note("An import is following into the target, so its deadlines are expected to be %d days late.", holdDays)
	}
	j.progress.begin("Verifying", inKeys, j.keys())
	if j.source == nil {
		err = j.shards[0].dump.each(ctx, j.target, 1, func(*fleet) visitor { return v })
	} else {
		err = v.walk(j.source)
	}
	if err == nil && !j.IgnoreExtra {
		err = v.walk(j.target)
	}
	if err == nil {
		err = errors.Join(v.settle(), v.compareLibraries())
	}
	if j.progress.begin("", inKeys, 0); err != nil {
		return fmt.Errorf("verifying: %w", err)
	}
	if v.differences > 0 {
		return fmt.Errorf("the target differs from the source in %d keys or libraries, such as:\n  %s", v.differences, strings.Join(v.examples, "\n  "))
	}
	if j.progress.note("Verified %d keys and the libraries: the target has the same.", v.seen.count); j.IgnoreExtra {
		j.progress.note("Keys that only the target has were not looked for.")
	}
	return nil
}

func isFollowed(target *fleet) bool {
	clients, _ := target.call(target.primaries()[0], "CLIENT", "LIST") // without which deadlines must be true
	return strings.Contains(clients.Text, " name="+followerName+" ")
}

// walk compares the keys of one side that have not been yet.
func (v *verifier) walk(side *fleet) error {
	databases, err := side.usedDatabases()
	if err != nil {
		return err
	}
	for _, db := range databases {
		if err := side.scan(db, func(keys [][]byte) (err error) {
			for i := 0; i < len(keys) && err == nil; i++ {
				err = v.add(subject{db: db, key: keys[i]})
			}
			return err
		}); err != nil {
			return err
		}
	}
	return v.finish()
}

func (v *verifier) visit(db int, e *store.Entry) error {
	d := &v.ofSource.digester
	d.nowMs = time.Now().UnixMilli()
	return v.add(subject{db: db, key: bytes.Clone(e.Name()), want: d.withDeadline(d.ofValue(e), e.DeadlineMs())})
}

func (v *verifier) add(s subject) error {
	if isNew, err := v.seen.add(s.db, s.key, 0); !isNew {
		return err
	}
	v.progress.done.Add(1)
	if v.next = append(v.next, s); len(v.next) >= keysPerRead {
		return v.finish()
	}
	return nil
}

func (v *verifier) finish() error {
	differing, err := v.compare(v.next)
	v.suspects, v.next = append(v.suspects, differing...), v.next[:0]
	if err == nil && len(v.suspects) >= maxSuspects {
		err = v.settle()
	}
	return err
}

// compare reads some keys, and returns those that differ in the same slice.
func (v *verifier) compare(subjects []subject) ([]subject, error) {
	var sourceErr error
	var reading sync.WaitGroup
	if v.source != nil {
		reading.Go(func() { sourceErr = v.ofSource.read(v.source, subjects) })
	}
	err := v.ofTarget.read(v.target, subjects)
	if reading.Wait(); err != nil || sourceErr != nil {
		return nil, cmp.Or(sourceErr, err)
	}
	nowMs, differing := time.Now().UnixMilli(), subjects[:0]
	for i, s := range subjects {
		if v.source != nil {
			s.changing = s.changing || s.want != s.got && s.want != v.ofSource.digests[i]
			s.want = v.ofSource.digests[i]
		} else if s.want.nextChangeMs != 0 && s.want.nextChangeMs <= nowMs {
			continue // A file's key is not read again, so what has expired since cannot be judged.
		}
		if s.got = v.ofTarget.digests[i]; s.got != s.want {
			differing = append(differing, s)
		}
	}
	return differing, nil
}

// keyReader digests one side's keys, holding one value at a time.
type keyReader struct {
	digester
	values  *rebuild.Workbench
	reads   batch
	payload []byte
	digests []digest
}

// read sets a digest for each subject.
func (r *keyReader) read(side *fleet, subjects []subject) (damage error) {
	r.reads.reset()
	for _, s := range subjects {
		r.reads.addFor(s.db, "DUMP", s.key)
		r.reads.addFor(s.db, "PEXPIRETIME", s.key)
	}
	r.nowMs, r.digests = time.Now().UnixMilli(), append(r.digests[:0], make([]digest, len(subjects))...)
	r.reads.takeBulk = func(op int, text string) {
		r.payload = append(r.payload[:0], text...)
		if s, isString := rdb.StringOfPayload(r.payload); isString {
			r.digests[op/2] = digestOfString(s)
		} else if e, err := r.values.Decode(r.payload); err == nil {
			r.digests[op/2] = r.ofValue(e)
		} else {
			damage = fmt.Errorf("%s on the %s: %w", keyName(subjects[op/2].db, subjects[op/2].key), side.role, err)
		}
	}
	replies, err := side.run(&r.reads)
	for i, d := range r.digests {
		r.digests[i] = r.withDeadline(d, replies[2*i+1].Int)
	}
	return cmp.Or(err, damage)
}

// settle reads the suspects again, since a write or an expiry may have been on its way,
// and reports those that still differ.
func (v *verifier) settle() error {
	for round := 0; round < rechecks && len(v.suspects) > 0; round++ {
		if !progress.Pause(v.target.ctx, firstRecheck<<round) {
			return context.Cause(v.target.ctx)
		}
		left := v.suspects[:0]
		for some := range slices.Chunk(v.suspects, keysPerRead) {
			differing, err := v.compare(some)
			if err != nil {
				return err
			}
			left = append(left, differing...)
		}
		v.suspects = left
	}
	for _, s := range v.suspects {
		text := keyName(s.db, s.key) + " " + s.want.difference(s.got)
		if s.changing {
			text += "; the source is still changing it"
		} else if s.want.kind == store.Any {
			text += "; --ignore-extra allows that"
		}
		v.report(text)
	}
	v.suspects = v.suspects[:0]
	return nil
}

func (v *verifier) report(difference string) {
	if v.differences++; len(v.examples) < maxExamples {
		v.examples = append(v.examples, difference)
	}
}

// compareLibraries lets the target have more, which change nothing unless they are called.
func (v *verifier) compareLibraries() error {
	wanted, err := shelfOf(v.shards[0].dump.Functions)
	if v.source != nil {
		wanted = shelf{}
		for _, addr := range v.source.primaries() {
			some, listErr := v.source.shelf(addr)
			maps.Copy(wanted, some)
			err = errors.Join(err, listErr)
		}
	}
	if err != nil {
		return err
	}
	for _, addr := range v.target.primaries() {
		present, err := v.target.shelf(addr)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			if code, found := present[name]; !found {
				v.report(fmt.Sprintf("library %q is missing from %s", name, addr))
			} else if code != wanted[name] {
				v.report(fmt.Sprintf("library %q has other code on %s", name, addr))
			}
		}
	}
	return nil
}
