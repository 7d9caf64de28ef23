package disseminate

import (
	"encoding/binary"
	"testing"
)

func TestKeysAreFreedPastTheirNumberOrRetention(t *testing.T) {
	var k keys
	const total = RememberedKeys + 10
	for i := range total {
		var key Key
		binary.BigEndian.PutUint32(key.Text[:], uint32(i))
		k.remember(&Record{Key: &key, At: LogTime(i), Batch: &Batch{Count: 1}})
	}
	for _, step := range []struct {
		before LogTime
		want   int
	}{{0, RememberedKeys}, {total - 3, 3}, {total, 0}} {
		if k.forgetBefore(step.before); len(k.uses) != step.want || len(k.order) != step.want {
			t.Errorf("from %d on, %d keys are held and %d are in order; want %d", step.before, len(k.uses), len(k.order), step.want)
		}
	}
}
